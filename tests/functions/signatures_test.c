#include <criterion/criterion.h>

#include "base/memory.h"
#include "functions/signatures.h"

Test(signatures, follow_from_what_the_call_got_and_did)
{
    static const struct {
        struct observed_call call;
        const char *first, *second;
    } cases[] = {
        {{.arguments = {HOLDS_OTHER, HOLDS_STRING, HOLDS_SIZE, HOLDS_BYTES, HOLDS_SIZE}},
         "_, data, size",
         "_, string, size"},
        {{.arguments = {HOLDS_STRING, HOLDS_OTHER, HOLDS_SIZE}}, "string, _", NULL},
        {{.arguments = {HOLDS_BYTES, HOLDS_OTHER, HOLDS_SIZE}}, "data, _, size", NULL},
        {{.arguments = {HOLDS_SIZE, HOLDS_BYTES, HOLDS_SIZE}}, "_, data, size", NULL},
        {{.arguments = {HOLDS_STRING}}, "string, _", NULL},
        {{.arguments = {HOLDS_BYTES}}, "", NULL},
        {{.arguments = {HOLDS_BYTES, HOLDS_END, HOLDS_SIZE}}, "", NULL},
        {{.arguments = {HOLDS_PATH}}, "", NULL},
        {{.arguments = {HOLDS_DESCRIPTOR}}, "", NULL},
        {{.arguments = {HOLDS_STREAM}}, "file, _", NULL},
        {{.arguments = {[5] = HOLDS_DESCRIPTOR}, .reads_input = true}, "_, _, _, _, _, fd", "_"},
        {{.arguments = {HOLDS_PATH}, .reads_input = true}, "_", NULL},
        {{.arguments = {HOLDS_PATH}, .opens_input = true, .reads_input = true}, "path, _", NULL},
        {{.opens_input = true, .reads_input = true}, "", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct candidates list = {0};
        struct candidate candidate = {0};
        bool found = signatures_derive(&candidate, &cases[i].call);
        cr_expect_str_eq(found ? candidate.signatures[0] : "", cases[i].first, "case %zu", i);
        if (cases[i].second)
            cr_expect_str_eq(candidate.signatures[1], cases[i].second, "case %zu", i);
        else
            cr_expect_null(candidate.signatures[1], "case %zu", i);
        candidates_add(&list, candidate);
        candidates_close(&list);
    }
}
