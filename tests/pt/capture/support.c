#include "tests/pt/capture/support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"

uint64_t draw(uint64_t *seed, uint64_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % limit;
}

char *garble(uint64_t *seed, const char *text)
{
    static const char *const pieces[] = {
        "",
        "-",
        ",",
        ":",
        "\n",
        "\t",
        " ",
        "0",
        "63",
        "64",
        "f",
        "\x1b[2J",
        "\xff",
        "18446744073709551615",
        "99999999999999999999999",
    };
    char *garbled = format_string("%s", text);
    for (uint64_t edits = 1 + draw(seed, 3); edits > 0; edits--) {
        size_t length = strlen(garbled);
        size_t at = draw(seed, length + 1);
        size_t cut = draw(seed, 4) ? 0 : draw(seed, length - at + 1);
        char *next = format_string("%.*s%s%s", (int)at, garbled,
                                   pieces[draw(seed, COUNT_OF(pieces))], garbled + at + cut);
        free(garbled);
        garbled = next;
    }
    return garbled;
}

char *tree_open(void)
{
    const char *parent = getenv("TMPDIR");
    char *root = format_string("%s/truzz tree-XXXXXX", parent ? parent : "/tmp");
    cr_assert_not_null(mkdtemp(root));
    return root;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void tree_delete(const char *root, const char *name)
{
    char *path = format_string("%s/%s", root, name);
    cr_assert_eq(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    free(path);
}

void tree_close(char *root)
{
    tree_delete(root, "");
    free(root);
}

void tree_put(const char *root, const char *name, const char *text)
{
    char *path = format_string("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    remove(path); // ext4 would flush a file that is truncated and rewritten
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        cr_assert_fail("cannot write %s", path);
    free(path);
}

void tree_put_pmu(const char *root, unsigned address_ranges)
{
    char ranges[16];
    snprintf(ranges, sizeof ranges, "%x\n", address_ranges);
    tree_put(root, PMU_PATH "type", "10\n");
    tree_put(root, PMU_PATH "format/noretcomp", "config:11\n");
    tree_put(root, PMU_PATH "caps/ip_filtering", address_ranges ? "1\n" : "0\n");
    tree_put(root, PMU_PATH "caps/num_address_ranges", ranges);
    tree_put(root, PMU_PATH "caps/psb_periods", "3f\n");
    tree_put(root, PMU_PATH "caps/topa_multiple_entries", "1\n");
    tree_put(root, PMU_PATH "caps/mtc", "1\n");
    tree_put(root, PMU_PATH "caps/ptwrite", "0\n");
}
