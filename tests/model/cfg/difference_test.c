#include "model/cfg/difference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/cfg/excerpt.h"
#include "model/cfg/matching.h"
#include "sample.h"

// A build of patched.c, stripped; its twin with symbols says which function is which.
struct build {
    struct sample stripped, named;
};

static const char *const kinds[] = {"pie", "no-pie"};

static void open_build(struct build *build, const char *age, const char *kind)
{
    char path[512];
    snprintf(path, sizeof path, SAMPLES "/%s_%s", age, kind);
    sample_open(&build->named, path);
    snprintf(path, sizeof path, SAMPLES "/%s_%s_stripped", age, kind);
    sample_open(&build->stripped, path);
}

static void close_build(struct build *build)
{
    sample_close(&build->named);
    sample_close(&build->stripped);
}

static const char *name_of(const struct build *build, uint32_t function)
{
    const struct cfg *named = &build->named.cfg;
    uint32_t block = cfg_block_at(named, build->stripped.cfg.functions[function].address);
    const char *name =
        block == NO_BLOCK ? NULL : named->functions[named->blocks[block].function].name;
    return name ? name : "";
}

static bool is_patched(const char *name)
{
    static const char *const patched[] = {"added",           "gains_a_check",    "loses_a_call",
                                          "changes_a_bound", "changes_a_format", "negates_a_test",
                                          "changes_a_callee"};
    for (size_t i = 0; i < COUNT_OF(patched); i++)
        if (strcmp(name, patched[i]) == 0)
            return true;
    return false;
}

static bool mentions(const struct cfg *cfg, uint32_t block, const char *text)
{
    struct clues clues = {0};
    clues_gather(&clues, cfg, block);
    return clues.string_count && strcmp(clues.strings[0], text) == 0;
}

Test(matching, pairs_every_function_of_two_stripped_builds)
{
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct build older, newer;
        open_build(&older, "older", kinds[k]);
        open_build(&newer, "newer", kinds[k]);
        struct matching matching;
        matching_open(&matching, &older.stripped.cfg, &newer.stripped.cfg);
        for (uint32_t i = 0; i < newer.stripped.cfg.function_count; i++) {
            const char *name = name_of(&newer, i);
            uint32_t partner = matching.newer.partners[i];
            cr_expect_str_eq(partner == NO_FUNCTION ? "" : name_of(&older, partner),
                             strcmp(name, "added") == 0 ? "" : name, "%s, %s", name, kinds[k]);
            if (partner != NO_FUNCTION && strncmp(name, "kept_", 5) == 0)
                cr_expect_eq(function_fingerprint(&newer.stripped.cfg, i, NULL).operations,
                             function_fingerprint(&older.stripped.cfg, partner, NULL).operations,
                             "%s, %s", name, kinds[k]);
        }
        matching_close(&matching);
        close_build(&older);
        close_build(&newer);
    }
}

Test(difference, names_the_patched_functions_and_no_others)
{
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct build older, newer;
        open_build(&older, "older", kinds[k]);
        open_build(&newer, "newer", kinds[k]);
        const struct cfg *cfg = &newer.stripped.cfg;
        bool *changed = allocate(cfg->block_count, sizeof *changed);
        struct difference difference = difference_find(&older.stripped.cfg, cfg, changed);
        cr_expect(difference.functions == 7 && difference.displaced == 4);
        for (uint32_t i = 0; i < cfg->function_count; i++) {
            const struct function *function = &cfg->functions[i];
            bool any = memchr(changed + function->first_block, true, function->block_count);
            cr_expect_eq(any, is_patched(name_of(&newer, i)), "%s, %s", name_of(&newer, i),
                         kinds[k]);
        }
        for (uint32_t i = 0; i < cfg->block_count; i++)
            cr_expect(!changed[i] || !mentions(cfg, i, "an odd turn"));
        free(changed);
        close_build(&older);
        close_build(&newer);
    }
}

Test(difference, finds_none_between_a_build_and_its_stripped_copy)
{
    struct build build;
    open_build(&build, "newer", "pie");
    bool *changed = allocate(build.stripped.cfg.block_count, sizeof *changed);
    cr_expect_eq(difference_find(&build.named.cfg, &build.stripped.cfg, changed).functions, 0);
    free(changed);
    close_build(&build);
}
