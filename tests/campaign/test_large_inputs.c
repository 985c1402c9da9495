// Inputs of more than 1 MiB, in campaigns and in the other commands.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/limits.h"
#include "support.h"

WORKSPACE_SUITE(large_inputs);

#define TARGET(mode) "--", GUEST("large_file"), "@@", mode

enum {
    SIZE = 2 << 20, // the least that the guest takes
    BUG_FOUND = 3,
};

static void write_zeros(const char *path, off_t size)
{
    write_text(path, "");
    cr_assert_eq(truncate(path, size), 0);
}

static off_t size_of_first(const char *pattern)
{
    glob_t files = find_files(pattern);
    struct stat status;
    cr_assert(files.gl_pathc > 0 && stat(files.gl_pathv[0], &status) == 0, "%s", pattern);
    globfree(&files);
    return status.st_size;
}

Test(large_inputs, a_magic_value_is_solved_wherever_it_lies)
{
    static const char *const places[] = {"start", "end", "middle"};
    write_zeros("seed", SIZE);
    for (size_t i = 0; i < 3; i++) {
        expect_success(RUN("/bin/rm", "-rf", "out"));
        expect_ending(TRUZZ("-i", "seed", OPTIONS("200"), "--stop-on-crash", TARGET(places[i])),
                      BUG_FOUND, "first crash");
        cr_expect_geq(size_of_first("out/default/crashes/id:*op:its*"), SIZE);
    }
    expect_success(TRUZZ("triage", "out"));
    expect_success(TRUZZ("report", "out"));
}

Test(large_inputs, the_heap_checker_sees_mutants_that_are_not_queued)
{
    write_zeros("seed", SIZE);
    expect_ending(TRUZZ("-i", "seed", OPTIONS("3000"), "--stop-on-crash", TARGET("heap")),
                  BUG_FOUND, "first crash");
    cr_expect_eq(count_files("out/default/crashes/id:*,heap:*"), 1);
}

Test(large_inputs, only_G_cuts_a_seed_and_a_resumed_entry_stays_whole)
{
    write_zeros("seed", SIZE);
    expect_ending(TRUZZ("-i", "seed", "-o", "cut", "-E", "1", "-G", "1500000", TARGET("end")), 0,
                  "using the first 1500000 bytes");
    expect_success(TRUZZ("-i", "seed", OPTIONS("1"), TARGET("end")));
    cr_expect_eq(size_of_first("out/default/queue/id:*"), SIZE);
    expect_ending(TRUZZ("-i", "-", OPTIONS("200"), "--stop-on-crash", TARGET("end")), BUG_FOUND,
                  "first crash");
}

Test(large_inputs, an_import_is_fuzzed_whole_and_an_oversized_one_is_named)
{
    write_text("seed", "small");
    write_zeros("foreign/large", SIZE);
    write_zeros("foreign/vast", INPUT_MAX_SIZE + 1);
    expect_ending(
        TRUZZ("-i", "seed", "-F", "foreign", OPTIONS("100000"), "--stop-on-crash", TARGET("end")),
        BUG_FOUND, "vast is larger than the limit");
}

Test(large_inputs, the_largest_is_run_and_a_larger_one_is_refused)
{
    write_zeros("largest", INPUT_MAX_SIZE);
    struct result result = TRUZZ("run", "-i", "largest", TARGET("end"));
    cr_expect_str_eq(result.out.bytes, "67108864\n");
    expect_success(result);

    write_zeros("vast", INPUT_MAX_SIZE + 1);
    expect_ending(TRUZZ("run", "-i", "vast", TARGET("end")), 1, "larger than the limit");
    expect_ending(TRUZZ("-i", "vast", OPTIONS("1"), TARGET("end")), 1, "1 byte to 64 MiB");
}

Test(large_inputs, a_folder_of_several_batches_is_run_whole)
{
    for (char name[] = "in/a"; name[3] <= 'd'; name[3]++)
        write_zeros(name, BATCH_FULL_BYTES / 2 + 1);
    write_text("in/e", "small");
    expect_ending(TRUZZ("cmin", "-i", "in", "-o", "few", TARGET("end")), 0, "kept 2 of 5");
    expect_success(TRUZZ("compare", "-i", "in", "--timing", "0", TARGET("end")));
}

Test(large_inputs, minimising_ends_where_nothing_can_go)
{
    write_zeros("in/a", SIZE);
    write_zeros("in/b", SIZE + SIZE / 2);
    expect_success(TRUZZ("cmin", "-i", "in", "-o", "few", TARGET("end")));
    cr_expect_eq(size_of_first("few/*"), SIZE);
    expect_success(TRUZZ("tmin", "-i", "in/b", "-o", "least", TARGET("end")));
    cr_expect_eq(size_of_first("least"), SIZE);
}
