// The reader and the software writer, each against the other.
#include "pt/capture/ring.h"

#include <pthread.h>
#include <sched.h>

#include "base/memory.h"
#include "pt/capture/soft_ring.h"
#include "tests/pt/capture/support.h"

#define AUX_SIZE 256
#define SERVER   70
#define CHILD    71

struct pair {
    struct soft_ring writer;
    struct ring reader;
};

// Both rings start at `position`.
static void pair_open(struct pair *pair, uint64_t position)
{
    soft_ring_open(&pair->writer, AUX_SIZE);
    struct perf_event_mmap_page *page = pair->writer.page;
    page->data_head = page->data_tail = page->aux_head = page->aux_tail = position;
    pair->writer = soft_ring_over(page, pair->writer.aux.bytes);
    struct error error;
    cr_assert(ring_open(&pair->reader, page, pair->writer.aux.bytes, SERVER, &error));
}

static void pair_close(struct pair *pair)
{
    ring_close(&pair->reader);
    soft_ring_close(&pair->writer);
}

static void run(struct pair *pair, uint32_t tid, const char *text)
{
    pair->writer.task = (struct record_task){tid, tid};
    soft_ring_write(&pair->writer, text, strlen(text));
    soft_ring_stop(&pair->writer, 0);
}

// NULL for `text` accepts any bytes.
static void expect(struct pair *pair, const char *text, unsigned flaws)
{
    struct run_trace trace = ring_take(&pair->reader);
    cr_assert_eq(trace.flaws, flaws, "flaws %#x, not %#x", trace.flaws, flaws);
    if (text)
        cr_assert(trace.size == strlen(text) && memcmp(trace.bytes, text, trace.size) == 0);
    soft_ring_enable(&pair->writer);
}

static void expect_recovery_and_close(struct pair *pair)
{
    run(pair, CHILD, "the next run");
    expect(pair, "the next run", 0);
    pair_close(pair);
}

Test(ring, packets_and_records_wrap_at_every_offset_and_at_the_last_position)
{
    for (uint64_t back = 0; back <= 48; back++) {
        struct pair pair;
        pair_open(&pair, -back);
        run(&pair, CHILD, "across the end of the area");
        expect(&pair, "across the end of the area", 0);
        expect(&pair, "", 0);
        expect_recovery_and_close(&pair);
    }
}

Test(ring, a_drained_run_outgrows_the_area_until_it_meets_a_gap)
{
    struct pair pair;
    pair_open(&pair, 0);
    for (int i = 0; i < AUX_SIZE; i++) {
        run(&pair, CHILD, "mine");
        ring_drain(&pair.reader);
    }
    soft_ring_stop(&pair.writer, PERF_AUX_FLAG_TRUNCATED);
    soft_ring_enable(&pair.writer);
    run(&pair, CHILD, "after the gap");
    struct run_trace trace = ring_take(&pair.reader);
    cr_assert(trace.flaws == TRACE_TRUNCATED && trace.size == strlen("mine") * AUX_SIZE);
    expect_recovery_and_close(&pair);
}

Test(ring, leaves_out_the_server_before_a_run)
{
    struct pair pair;
    pair_open(&pair, 0);
    run(&pair, SERVER, "before");
    run(&pair, CHILD, "a");
    run(&pair, SERVER, "-");
    run(&pair, CHILD, "b");
    run(&pair, SERVER, "after");
    expect(&pair, "a-bafter", 0);
    expect_recovery_and_close(&pair);
}

Test(ring, a_record_of_the_servers_may_be_ahead_of_the_head)
{
    struct pair pair;
    pair_open(&pair, 0);
    run(&pair, CHILD, "whole");
    uint64_t head = pair.writer.page->aux_head;
    run(&pair, SERVER, "going to sleep");
    pair.writer.page->aux_head = head;
    expect(&pair, "wholegoing to sleep", 0);
    expect_recovery_and_close(&pair);
}

Test(ring, lists_the_code_that_a_run_maps)
{
    struct pair pair;
    pair_open(&pair, (uint64_t)-48); // the name wraps
    struct {
        struct mmap_record record;
        char path[16];
    } body = {{CHILD, CHILD, 0x7000, 0x1000, 0x2000}, "/lib/plug in.so"};
    soft_ring_record(&pair.writer, PERF_RECORD_MMAP, 0, &body, sizeof body);
    expect(&pair, "", 0);
    const struct code_mapping *mapping = pair.reader.mappings;
    cr_assert(pair.reader.mapping_count == 1 && mapping->address == 0x7000);
    cr_assert(mapping->offset == 0x2000 && strcmp(mapping->path, body.path) == 0);

    soft_ring_record(&pair.writer, PERF_RECORD_MMAP, 0, &body, 16);
    expect(&pair, "", TRACE_CORRUPT);
    cr_assert_eq(pair.reader.mapping_count, 0);
    expect_recovery_and_close(&pair);
}

Test(ring, a_full_area_is_truncated_even_without_a_flag)
{
    struct pair pair;
    pair_open(&pair, 0);
    cr_assert(soft_ring_write(&pair.writer, (char[AUX_SIZE]){0}, AUX_SIZE - 1));
    soft_ring_stop(&pair.writer, 0);
    expect(&pair, NULL, TRACE_TRUNCATED);
    expect_recovery_and_close(&pair);
}

Test(ring, reports_the_flags_of_a_stop)
{
    struct pair pair;
    pair_open(&pair, 0);
    soft_ring_stop(&pair.writer, PERF_AUX_FLAG_TRUNCATED);
    cr_assert_not(soft_ring_write(&pair.writer, "x", 1));
    expect(&pair, "", TRACE_TRUNCATED);
    soft_ring_stop(&pair.writer, PERF_AUX_FLAG_PARTIAL);
    expect(&pair, "", TRACE_PARTIAL);
    expect_recovery_and_close(&pair);
}

Test(ring, notices_dropped_records_before_the_writer_can_say_so)
{
    struct pair pair;
    pair_open(&pair, 0);
    run(&pair, CHILD, "all described");
    while (pair.writer.lost_records == 0)
        soft_ring_record(&pair.writer, PERF_RECORD_EXIT, 0, &(struct fork_record){0}, 24);
    expect(&pair, "all described", TRACE_RECORDS_LOST);
    run(&pair, CHILD, "with the notice");
    expect(&pair, "with the notice", TRACE_RECORDS_LOST);
    expect_recovery_and_close(&pair);
}

Test(ring, notices_bytes_that_no_record_describes)
{
    struct pair pair;
    pair_open(&pair, 0);
    pair.writer.page->aux_head = pair.writer.aux_head += 5;
    expect(&pair, NULL, TRACE_RECORDS_LOST);
    pair.writer.aux_head += 5;
    run(&pair, CHILD, "after a gap");
    expect(&pair, NULL, TRACE_RECORDS_LOST);
    expect_recovery_and_close(&pair);
}

Test(ring, refuses_a_record_of_impossible_size)
{
    static const uint16_t sizes[] = {0, 7, 16, 48, UINT16_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct pair pair;
        pair_open(&pair, 0);
        run(&pair, CHILD, "bytes");
        ((struct perf_event_header *)pair.writer.records.bytes)->size = sizes[i];
        expect(&pair, "", TRACE_CORRUPT);
        expect_recovery_and_close(&pair);
    }
}

Test(ring, refuses_a_stop_that_lies_outside_the_unread_bytes)
{
    static const struct aux_record stops[] = {
        {.offset = 4, .size = 1},
        {.offset = 5, .size = 1},
        {.offset = 5, .size = UINT64_MAX},
        {.offset = UINT64_MAX, .size = 2},
    };
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct pair pair;
        pair_open(&pair, 0);
        run(&pair, CHILD, "bytes");
        soft_ring_record(&pair.writer, PERF_RECORD_AUX, 0, &stops[i], sizeof *stops);
        expect(&pair, "", TRACE_CORRUPT);
        expect_recovery_and_close(&pair);
    }
}

Test(ring, refuses_a_layout_that_is_not_perfs)
{
    struct perf_event_mmap_page page = {.data_offset = 4096, .data_size = 4096, .aux_size = 100};
    struct ring ring;
    struct error error;
    cr_assert_not(ring_open(&ring, &page, &page, 0, &error));
    assert_mentions(error.message, "layout");
}

Test(ring, a_run_is_whole_exactly_when_it_fits)
{
    uint64_t seed = 2;
    struct pair pair;
    pair_open(&pair, (uint64_t)-100000);
    for (unsigned round = 0; round < 5000; round++) {
        uint8_t bytes[AUX_SIZE + 64];
        size_t size = draw(&seed, sizeof bytes);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)draw(&seed, 256);
        for (size_t done = 0, piece; done < size; done += piece) {
            piece = draw(&seed, size - done + 1);
            soft_ring_write(&pair.writer, bytes + done, piece);
            if (draw(&seed, 2))
                soft_ring_stop(&pair.writer, 0);
        }
        soft_ring_stop(&pair.writer, 0);

        bool fits = size < AUX_SIZE - 1;
        struct run_trace trace = ring_take(&pair.reader);
        cr_assert(trace.flaws == (fits ? 0 : TRACE_TRUNCATED) &&
                      trace.size == (fits ? size : AUX_SIZE - 1) &&
                      memcmp(trace.bytes, bytes, trace.size) == 0,
                  "round %u", round);
        soft_ring_enable(&pair.writer);
    }
    pair_close(&pair);
}

Test(ring, stays_in_bounds_and_recovers_whatever_is_scribbled_on_it)
{
    uint64_t seed = 3;
    unsigned corrupt = 0;
    for (unsigned round = 0; round < 2000; round++) {
        struct pair pair;
        uint64_t start = draw(&seed, 1 << 20) * 8;
        pair_open(&pair, start);
        for (int i = 0; i < 4; i++)
            run(&pair, CHILD, "some packets");
        for (uint64_t edits = draw(&seed, 4); edits > 0; edits--) {
            uint8_t byte = (uint8_t)draw(&seed, 256);
            ring_area_put(pair.writer.records, start + draw(&seed, 160), &byte, 1);
        }
        if (draw(&seed, 4) == 0)
            pair.writer.page->data_head = pair.writer.record_head ^= 1ULL << draw(&seed, 64);
        if (draw(&seed, 4) == 0)
            pair.writer.page->aux_head = pair.writer.aux_head ^= 1ULL << draw(&seed, 64);

        struct run_trace trace = ring_take(&pair.reader);
        cr_assert(trace.size <= AUX_SIZE && !memchr(trace.bytes, 0xff, trace.size));
        corrupt += (trace.flaws & TRACE_CORRUPT) != 0;
        soft_ring_enable(&pair.writer);
        expect_recovery_and_close(&pair);
    }
    cr_assert_gt(corrupt, 500);
}

// Stops after each byte. It writes too little to fill either ring, however late the reader is.
static void *count_up(void *writer)
{
    for (uint8_t byte = 0; byte < 200; byte++) {
        soft_ring_write(writer, &byte, 1);
        soft_ring_stop(writer, 0);
    }
    return NULL;
}

Test(ring, a_writer_at_work_never_makes_a_whole_trace_wrong)
{
    for (unsigned round = 0; round < 100; round++) {
        struct pair pair;
        pair_open(&pair, 0);
        pthread_t thread;
        cr_assert_eq(pthread_create(&thread, NULL, count_up, &pair.writer), 0);
        bool right = true;
        while (pair.reader.aux_tail < 200) {
            uint64_t first = pair.reader.aux_tail;
            struct run_trace trace = ring_take(&pair.reader);
            for (size_t i = 0; !trace.flaws && i < trace.size; i++)
                right &= trace.bytes[i] == first + i;
            sched_yield();
        }
        pthread_join(thread, NULL);
        cr_assert(right);
        pair_close(&pair);
    }
}
