#include "seeds/seeds.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../store/workspace.h"
#include "abi/limits.h"

TestSuite(seeds, .init = workspace_enter, .fini = workspace_leave);

static const struct seed_limits limits = {.max_size = 8};

static void expect_paths(const struct seed_list *list, const char *const *paths)
{
    size_t count = 0;
    for (; paths[count]; count++) {
        cr_assert_lt(count, list->count, "%s is missing", paths[count]);
        cr_expect_str_eq(list->items[count].path, paths[count]);
    }
    cr_expect_eq(list->count, count);
}

Test(seeds, a_tree_is_read_in_order_and_each_folder_once)
{
    cr_assert(!mkdir("in", 0700) && !mkdir("in/m", 0700) && !mkdir("in/.state", 0700));
    put_file("in/z", "z");
    put_file("in/-a b\n\xff", "odd");
    put_file("in/m/inner.png", "inner");
    put_file("in/.state/marker", "x");
    cr_assert(!symlink("..", "in/m/up") && !symlink("m", "in/twin") && !symlink("z", "in/link"));

    struct seed_list list = {0};
    struct notes notes = {0};
    struct error error;
    cr_assert(seeds_load(&list, "in/", limits, NOTES_LOG(&notes), &error), "%s", error.message);
    expect_paths(&list,
                 (const char *[]){"in/-a b\n\xff", "in/link", "in/m/inner.png", "in/z", NULL});
    cr_expect_str_eq(list.items[2].name, "inner.png");
    cr_expect_eq(list.items[2].size, 5);
    cr_expect_arr_eq(list.items[2].data, "inner", 5);
    cr_expect_str_empty(notes.text);
    seeds_close(&list);
}

Test(seeds, what_cannot_serve_is_named_and_skipped)
{
    cr_assert(!mkdir("in", 0700) && !mkfifo("in/pipe", 0600) && !symlink("loop", "in/loop"));
    put_file("in/empty", "");
    put_file("in/large", "123456789");
    put_file("in/largest-allowed", "12345678");

    struct seed_list list = {0};
    struct notes notes = {0};
    struct error error;
    cr_assert(seeds_load(&list, "in", limits, NOTES_LOG(&notes), &error));
    expect_paths(&list, (const char *[]){"in/largest-allowed", NULL});
    cr_expect(strstr(notes.text, "in/empty is empty"));
    cr_expect(strstr(notes.text, "in/large is larger"));
    cr_expect(strstr(notes.text, "cannot read in/loop"));
    cr_expect(strstr(notes.text, "in/pipe is not a regular file"));
    cr_expect_eq(list.skipped, 1, "only the large one holds an input");
    seeds_close(&list);
}

Test(seeds, nothing_usable_is_an_error)
{
    cr_assert(!mkdir("in", 0700));
    put_file("in/empty", "");
    struct seed_list list = {0};
    struct notes notes = {0};
    struct error error;
    static const char *const paths[] = {"in", "in/empty", "missing"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        cr_expect_not(seeds_load(&list, paths[i], limits, NOTES_LOG(&notes), &error));
        cr_expect(strstr(error.message, paths[i]));
    }

    struct seed_limits lenient = {.max_size = 8, .allow_empty = true};
    cr_expect(seeds_load(&list, "in/empty", lenient, NOTES_LOG(&notes), &error));
    cr_expect_eq(list.count, 1);
    seeds_close(&list);
}

Test(seeds, a_large_folder_is_read_on_demand)
{
    enum {
        FILES = 24,
        SIZE = 1 << 20
    };
    cr_assert(!mkdir("in", 0700));
    for (int i = 0; i < FILES; i++) {
        char path[] = {'i', 'n', '/', (char)('a' + i), 0};
        put_file(path, path + 3);
        cr_assert(!truncate(path, SIZE));
    }
    struct seed_list list = {0};
    struct notes notes = {0};
    struct error error;
    cr_assert(seeds_load(&list, "in", (struct seed_limits){SIZE, .on_demand = true},
                         NOTES_LOG(&notes), &error));
    cr_assert_eq(list.count, FILES);
    cr_expect_lt(list.bytes, (size_t)FILES * SIZE);
    for (size_t i = 0; i < FILES; i++)
        cr_expect_eq(*seeds_read(&list, i, &error), 'a' + i);

    cr_assert(!unlink(list.items[FILES - 1].path));
    cr_expect_null(seeds_read(&list, FILES - 1, &error));
    cr_expect(strstr(error.message, "in/x has changed or gone"));
    seeds_close(&list);
}

Test(seeds, large_files_are_held_only_as_far_as_a_batch_needs)
{
    enum {
        FILES = 4,
        SIZE = BATCH_FULL_BYTES / 2
    };
    struct seed_list list = {0};
    struct error error;
    put_file("large", "x");
    cr_assert(!truncate("large", SIZE));
    for (int i = 0; i < FILES; i++)
        seeds_add(&list, "large", NULL, SIZE);

    const uint8_t *last = seeds_read(&list, 0, &error);
    for (size_t i = 1; i < FILES; i++) {
        const uint8_t *next = seeds_read(&list, i, &error);
        cr_expect(*last == 'x' && *next == 'x');
        cr_expect_eq(list.held.bytes, BATCH_FULL_BYTES);
        last = next;
    }
    seeds_close(&list);
}

Test(seeds, the_commonest_extension_wins)
{
    static const struct {
        const char *paths[4], *extension;
    } cases[] = {
        {{"a.png", "b.jpg", "c.png"}, "png"},
        {{"a.png", "b.jpg"}, "jpg"},
        {{"a", "b.tar.gz"}, "gz"},
        {{"a", "b", "c.png"}, "(none)"},
        {{"dir.d/a", ".hidden", "b."}, "(none)"},
        {{"id:000000,orig:a.b,+cov"}, "(none)"},
        {{"a.$(x)"}, "(none)"},
        {{NULL}, "(none)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct seed_list list = {0};
        for (const char *const *path = cases[i].paths; *path; path++)
            seeds_add(&list, *path, NULL, 0);
        const char *extension = seeds_extension(&list);
        cr_expect_str_eq(extension ? extension : "(none)", cases[i].extension, "case %zu", i);
        seeds_close(&list);
    }
}
