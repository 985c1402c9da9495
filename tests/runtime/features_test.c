// The bits are numbered as in Intel's and AMD's manuals. A CPU that sets them all stands for every
// future one.
#include <criterion/criterion.h>

#include "../translate/fixture.h"
#include "base/memory.h"
#include "runtime/features.h"
#include "translate/instruction.h"

enum {
    EAX,
    EBX,
    ECX,
    EDX
};

struct feature {
    const char *name;
    struct cpuid_question question;
    unsigned reg, bit;
    const char *sample; // one of its instructions, if it has any
};

static uint32_t shown(struct cpuid_question question, unsigned reg)
{
    struct cpuid_answer answer = features_mask(question, (struct cpuid_answer){~0U, ~0U, ~0U, ~0U});
    return (uint32_t[]){answer.eax, answer.ebx, answer.ecx, answer.edx}[reg];
}

static bool is_shown(const struct feature *feature)
{
    return shown(feature->question, feature->reg) >> feature->bit & 1;
}

Test(features, what_is_shown_can_be_decoded)
{
    static const struct feature features[] = {
        {"SSE4.2", {1, 0}, ECX, 20, "\xf2\x0f\x38\xf1\xc1"},
        {"AVX", {1, 0}, ECX, 28, "\xc5\xf8\x77"},
        {"AVX2", {7, 0}, EBX, 5, "\xc5\xf5\xfe\xc2"},
        {"AVX512F", {7, 0}, EBX, 16, "\x62\xf1\x75\x48\xfe\xc2"},
        {"WAITPKG", {7, 0}, ECX, 5, "\x66\x0f\xae\xf1"},
        {"GFNI", {7, 0}, ECX, 8, "\x66\x0f\x38\xcf\xc1"},
        {"VAES", {7, 0}, ECX, 9, "\xc4\xe2\x75\xdc\xc2"},
        {"Key Locker", {7, 0}, ECX, 23, "\xf3\x0f\x38\xdc\x01"},
        {"MOVDIR64B", {7, 0}, ECX, 28, "\x66\x0f\x38\xf8\x01"},
        {"AVX512_VP2INTERSECT", {7, 0}, EDX, 8, "\x62\xf2\x77\x48\x68\xc2"},
        {"SERIALIZE", {7, 0}, EDX, 14, "\x0f\x01\xe8"},
        {"AVX512_FP16", {7, 0}, EDX, 23, "\x62\xf5\x74\x48\x58\xc2"},
        {"AVX-VNNI", {7, 1}, EAX, 4, "\xc4\xe2\x71\x50\xc2"},
        {"AVX512_BF16", {7, 1}, EAX, 5, "\x62\xf2\x76\x48\x52\xc2"},
        {"MONITORX", {0x80000001, 0}, ECX, 29, "\x0f\x01\xfb"},
        {"CLZERO", {0x80000008, 0}, EBX, 0, "\x0f\x01\xfc"},
    };
    for (const struct feature *at = features; at < features + COUNT_OF(features); at++) {
        struct instruction instruction;
        instruction_decode(&instruction, CODE, (const uint8_t *)at->sample, strlen(at->sample));
        cr_expect(is_shown(at), "%s", at->name);
        cr_expect(instruction.flow == FLOW_ON && instruction.next == CODE + strlen(at->sample),
                  "%s", at->name);
    }
}

Test(features, what_cannot_be_translated_is_hidden)
{
    static const struct feature features[] = {
        {"SHA512", {7, 1}, EAX, 0, NULL},
        {"SM3", {7, 1}, EAX, 1, NULL},
        {"SM4", {7, 1}, EAX, 2, NULL},
        {"RAO-INT", {7, 1}, EAX, 3, NULL},
        {"CMPccXADD", {7, 1}, EAX, 7, NULL},
        {"AVX-IFMA", {7, 1}, EAX, 23, NULL},
        {"MOVRS", {7, 1}, EAX, 31, NULL},
        {"AVX-VNNI-INT8", {7, 1}, EDX, 4, NULL},
        {"AVX-NE-CONVERT", {7, 1}, EDX, 5, NULL},
        {"AVX-VNNI-INT16", {7, 1}, EDX, 10, NULL},
        {"AVX10", {7, 1}, EDX, 19, NULL},
        {"APX", {7, 1}, EDX, 21, NULL},
        {"shadow stacks", {7, 0}, ECX, 7, NULL},
        {"user interrupts", {7, 0}, EDX, 5, NULL},
        {"IBT", {7, 0}, EDX, 20, NULL},
        {"AMX", {7, 0}, EDX, 24, NULL},
    };
    for (const struct feature *at = features; at < features + COUNT_OF(features); at++)
        cr_expect_not(is_shown(at), "%s", at->name);
}

Test(features, leaves_that_are_not_listed_are_empty)
{
    static const struct cpuid_question questions[] = {
        {7, 2}, {0x24, 0}, {0x29, 0}, {0x80000021, 0}};
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        for (unsigned reg = EAX; reg <= EDX; reg++)
            cr_expect_eq(shown(questions[i], reg), 0, "leaf %#x", questions[i].leaf);
}

Test(features, nothing_names_the_core)
{
    cr_expect_eq(shown((struct cpuid_question){1, 0}, EBX) >> 24, 0);
    cr_expect_eq(shown((struct cpuid_question){0xb, 1}, EDX), 0);
    cr_expect_eq(shown((struct cpuid_question){0x1a, 0}, EAX), 0);
    cr_expect_eq(shown((struct cpuid_question){0x1f, 2}, EDX), 0);
    cr_expect_eq(shown((struct cpuid_question){0x8000001e, 0}, EAX), 0);
}

Test(features, the_layout_of_xsave_is_true_and_nothing_is_invented)
{
    for (unsigned reg = EAX; reg <= EDX; reg++)
        cr_expect_eq(shown((struct cpuid_question){0xd, 19}, reg), ~0U);
    struct cpuid_answer none = {0}, answer = features_mask((struct cpuid_question){7, 0}, none);
    cr_expect_arr_eq(&answer, &none, sizeof none);
}

Test(features, ecx_counts_only_where_there_are_subleaves)
{
    cr_expect_eq(features_question(1, 77).subleaf, 0);
    cr_expect_eq(features_question(4, 2).subleaf, 2);
    cr_expect_eq(features_question(7, 77).subleaf, 77);
}
