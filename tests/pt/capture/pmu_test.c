#include "pt/capture/pmu.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tests/pt/capture/support.h"

Test(pmu, reads_a_decimal_type_and_hexadecimal_capabilities)
{
    char *root = tree_open();
    tree_put_pmu(root, 2);
    struct pmu pmu;
    struct error error;
    cr_assert(pmu_read(&pmu, root, &error), "%s", error.message);
    cr_assert(pmu.type == 10 && pmu.config == 0x800 && pmu.address_ranges == 2);
    cr_assert(pmu.psb_periods == 0x3f && pmu.chained_output && pmu.timing && !pmu.ptwrite);

    tree_put(root, PMU_PATH "format/noretcomp", "config:40\n");
    tree_put(root, PMU_PATH "caps/ip_filtering", "0\n");
    tree_delete(root, PMU_PATH "caps/mtc");
    cr_assert(pmu_read(&pmu, root, &error), "%s", error.message);
    cr_assert(pmu.config == 1ULL << 40 && pmu.address_ranges == 0 && !pmu.timing);
    tree_close(root);
}

Test(pmu, names_a_bad_file_and_the_alternative)
{
    static const char *const cases[][2] = {
        {PMU_PATH "type", ""},
        {PMU_PATH "type", "4294967296"},
        {PMU_PATH "type", "1f"},
        {PMU_PATH "format/noretcomp", "config1:11"},
        {PMU_PATH "caps/num_address_ranges", "-1"},
        {PMU_PATH "caps/num_address_ranges", "100000000"},
        {PMU_PATH "caps/mtc", "10000000000000000"},
    };
    char *root = tree_open();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tree_put_pmu(root, 2);
        tree_put(root, cases[i][0], cases[i][1]);
        struct pmu pmu;
        struct error error;
        cr_assert_not(pmu_read(&pmu, root, &error), "case %zu", i);
        assert_mentions(error.message, cases[i][0]);
        assert_mentions(error.message, "--trace translate");
    }
    tree_close(root);
}

Test(pmu, parses_formats)
{
    uint64_t mask;
    cr_assert(pmu_parse_format("config:0", &mask) && mask == 1);
    cr_assert(pmu_parse_format("config:0-63", &mask) && mask == UINT64_MAX);
    cr_assert(pmu_parse_format("config:1,14-17", &mask) && mask == 0x3c002);

    static const char *const bad[] = {"",          "config",    "config:",    "config:64",
                                      "config:1-", "config:1,", "config:3-2", "config:1:2"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(pmu_parse_format(bad[i], &mask), "%s", bad[i]);
}

Test(pmu, garbled_files_give_a_usable_description_or_an_error)
{
    static const char *const files[][2] = {
        {PMU_PATH "type", "10\n"},
        {PMU_PATH "format/noretcomp", "config:11-12,3\n"},
        {PMU_PATH "caps/num_address_ranges", "2\n"},
    };
    char *root = tree_open();
    tree_put_pmu(root, 2);
    uint64_t seed = 1;
    unsigned accepted = 0, rounds = 1500;
    for (unsigned round = 0; round < rounds; round++) {
        const char *const *file = files[round % COUNT_OF(files)];
        char *text = garble(&seed, file[1]);
        tree_put(root, file[0], text);
        struct pmu pmu;
        struct error error;
        if (pmu_read(&pmu, root, &error)) {
            cr_assert_eq(__builtin_popcountll(pmu.config), 1);
            accepted++;
        } else {
            assert_mentions(error.message, file[0]);
        }
        tree_put(root, file[0], file[1]);
        free(text);
    }
    cr_assert(accepted > 0 && accepted < rounds);
    tree_close(root);
}
