#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "fixture.h"
#include "fuzz/batch.h"
#include "fuzz/entry_memory.h"

enum {
    LARGE = USUAL_MAX_SIZE + 4096
};

// The caller frees it.
static char *dots(size_t size)
{
    return memset(allocate(size + 1, 1), '.', size);
}

Test(large_entries, a_batch_is_full_by_bytes_and_keeps_its_inputs_as_it_grows)
{
    struct input large = {allocate(BATCH_FULL_BYTES, 1), BATCH_FULL_BYTES};
    struct batch batch;
    batch_open(&batch);
    batch_draft(&batch, (struct input){(const uint8_t *)"small", 5});
    batch_add(&batch, 5, (struct origin){0});
    cr_expect_not(batch_is_full(&batch));

    batch_draft(&batch, large)[large.size + DRAFT_GROWTH - 1] = 1;
    batch_add(&batch, large.size + DRAFT_GROWTH, (struct origin){0});
    cr_expect(batch_is_full(&batch) && batch_is_long(&batch));
    cr_expect_arr_eq(batch.inputs[0].data, "small", 5);
    batch_close(&batch);
    free((void *)large.data);
}

Test(large_entries, those_beyond_the_heap_s_share_are_mapped_until_trimmed)
{
    struct input input = {(uint8_t *)dots(LARGE), LARGE};
    struct entry_memory memory = {"/tmp", LARGE_HEAP_BYTES - LARGE};
    struct allotment first, second;
    uint8_t *on_heap = entry_memory_copy(&memory, input, &first);
    uint8_t *mapped = entry_memory_copy(&memory, input, &second);
    cr_expect(!first.is_mapped && second.is_mapped);
    cr_expect_eq(memcmp(mapped, input.data, LARGE), 0);

    mapped[0] = '#';
    entry_memory_evict(mapped, second);
    entry_memory_shrink(&memory, &mapped, &second, 2);
    cr_expect(!second.is_mapped && memcmp(mapped, "#.", 2) == 0);
    entry_memory_free(&memory, mapped, second);
    entry_memory_free(&memory, on_heap, first);
    cr_expect_eq(memory.large_heap_bytes, LARGE_HEAP_BYTES - LARGE);
    free((void *)input.data);
}

Test(large_entries, the_heap_serves_where_no_file_can_be_made)
{
    struct input input = {(uint8_t *)dots(LARGE), LARGE};
    struct entry_memory memory = {"/dev/null", LARGE_HEAP_BYTES};
    struct allotment allotment;
    uint8_t *copy = entry_memory_copy(&memory, input, &allotment);
    cr_expect(!allotment.is_mapped && memcmp(copy, input.data, LARGE) == 0);
    entry_memory_free(&memory, copy, allotment);
    free((void *)input.data);
}

static void crashes_if_large(struct trial *trial)
{
    cover(trial, trial->size == USUAL_MAX_SIZE, 1);
    if (is_large(trial->size))
        crash(trial, SIGBUS);
}

Test(large_entries, mutants_of_other_entries_stay_within_the_usual_size)
{
    char *seed = dots(USUAL_MAX_SIZE);
    struct fixture *fixture = fixture_open(crashes_if_large, 300);
    fixture->options.min_length = USUAL_MAX_SIZE;
    fixture->options.byte_analysis = false;
    fixture->options.deterministic = DETERMINISTIC_OFF;
    FUZZ(fixture, seed);
    cr_expect_eq(fixture->stats.crashing_runs, 0);
    fixture_close(fixture);
    free(seed);
}

static void minds_the_first_bytes(struct trial *trial)
{
    cover(trial, trial->size >= LARGE, 1);
    if (trial->size >= LARGE && memcmp(trial->data, "................", 16) != 0)
        crash(trial, SIGBUS);
}

Test(large_entries, every_host_soon_mutates_the_start_and_analyses_nothing)
{
    static const char *const hosts[] = {"auto", "afl", "greyone", "neuzz"};
    char *seed = dots(LARGE);
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        struct fixture *fixture = fixture_open(minds_the_first_bytes, 400);
        fixture->options.host = host_named(hosts[i]);
        fixture->stop_at_crash = true;
        FUZZ(fixture, seed);
        cr_expect_eq(fixture->stats.crashes, 1, "%s", hosts[i]);
        cr_expect_lt(fixture->stats.bytes_analysed, LARGE);
        fixture_close(fixture);
    }
    free(seed);
}
