#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "fuzz/feedbacks/places.h"
#include "model/constants.h"

static void count_note(void *context, const char *line)
{
    (void)line;
    ++*(unsigned *)context;
}

// Gives the number of lines that were skipped, or -1 if the list was refused.
static int load(const struct module_list *modules, const char *text, size_t size)
{
    int fd = memfd_create("list", 0);
    cr_assert_eq(write(fd, text, size), (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    unsigned notes = 0;
    struct error error;
    struct places *places = places_load(path, modules, &(struct edge_table){0},
                                        &(struct log){count_note, &notes}, &error);
    int skipped = places ? (int)notes : -1;
    places_close(places);
    close(fd);
    return skipped;
}

#define LOAD(text) load(&modules, text, sizeof(text) - 1)

static struct module_list open_guest(const char *path)
{
    struct module_list modules = {0};
    struct error error;
    cr_assert(module_list_add(&modules, path, MODULE_EXECUTABLE, &error), "%s", error.message);
    return modules;
}

Test(places, lists_are_read_as_people_save_them)
{
    struct module_list modules = open_guest(WAYPOINTS_GUEST);
    cr_expect_eq(LOAD("\xef\xbb\xbf"
                      "complain\r\n\r\n  waypoints:feature  # new\r\nmalloc"),
                 0);
    cr_expect_eq(LOAD("complain\rfeature\r"), 0);
    cr_expect_eq(LOAD("0x0-0xfffff\nwaypoints+0x0 - 0xFFFFF\n0-fffff\n"), 0);
    cr_expect_eq(LOAD("complain\ncomp\nlibx.so:complain\n0x0\n0xfffff-0x0\n0x10-\n"), 5);
    cr_expect_eq(LOAD("# nothing\n"), -1);
    cr_expect_eq(LOAD("\xff\xfe"
                      "c\0o\0"),
                 -1);
    module_list_close(&modules);
}

Test(places, a_good_line_survives_any_others)
{
    static const char *const pieces[] = {
        "0x", "1100", "ffffffffffffffff", "-",       "+",   ":", " ", "#",
        "\n", "\r",   "waypoints",        "feature", "\xff"};
    struct module_list modules = open_guest(WAYPOINTS_GUEST);
    struct random random = {1};
    for (int trial = 0; trial < 100; trial++) {
        char text[4096];
        char *end = stpcpy(text, "complain\n");
        for (int i = 0; i < 200; i++)
            end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);
        cr_assert_geq(load(&modules, text, (size_t)(end - text)), 0);
    }
    module_list_close(&modules);
}

struct wanted {
    const char *bytes;
    bool seen;
};

static void look_for(void *context, const uint8_t *bytes, size_t size)
{
    struct wanted *wanted = context;
    wanted->seen |= size == strlen(wanted->bytes) && memcmp(bytes, wanted->bytes, size) == 0;
}

static bool has_constant(const struct module_list *modules, const char *bytes)
{
    struct wanted wanted = {bytes, false};
    image_constants(&modules->items[0]->image, look_for, &wanted);
    return wanted.seen;
}

Test(constants, words_and_magic_numbers_are_gathered_but_not_messages_or_symbols)
{
    struct module_list modules = open_guest(GATES_GUEST);
    cr_expect(has_constant(&modules, "xyzzy-plugh"));
    cr_expect(has_constant(&modules, "\xde\xc0\xde\xc0"));
    cr_expect(has_constant(&modules, "\x1b\xad\xb0\x02\xde\xad\xbe\xef"));
    cr_expect_not(has_constant(&modules, "compared one byte at a time"));
    cr_expect_not(has_constant(&modules, "strtol"));
    module_list_close(&modules);
}
