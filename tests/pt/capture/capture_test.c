#include "pt/capture/capture.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tests/pt/capture/stand_in.h"
#include "tests/pt/capture/support.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

static const struct filter_range code[] = {{0x1000, 0x2000}, {0x9000, 0xa000}, {0xb000, 0xc000}};

struct bench {
    struct stand_in kernel;
    struct capture capture;
    struct error error;
};

static bool start(struct bench *bench, size_t buffer_size)
{
    struct capture_options options = {
        .server = STAND_IN_SERVER,
        .cpu = STAND_IN_CPU,
        .code = code,
        .code_count = 2,
        .buffer_size = buffer_size,
        .sys_root = bench->kernel.sys_root,
        .calls = &bench->kernel.calls,
    };
    return capture_open(&bench->capture, &options, &bench->error);
}

static void bench_open(struct bench *bench, unsigned address_ranges)
{
    stand_in_open(&bench->kernel, address_ranges);
    cr_assert(start(bench, CAPTURE_MIN_BUFFER), "%s", bench->error.message);
}

static void bench_close(struct bench *bench)
{
    capture_close(&bench->capture);
    stand_in_close(&bench->kernel);
}

static void run_child(struct bench *bench, const void *packets, size_t size)
{
    stand_in_fork(&bench->kernel);
    stand_in_run(&bench->kernel, bench->kernel.child, packets, size);
    stand_in_exit(&bench->kernel, bench->kernel.child);
}

static unsigned collect_flaws(struct bench *bench)
{
    struct run_trace trace;
    cr_assert(capture_collect(&bench->capture, &trace, &bench->error));
    cr_assert(capture_prepare(&bench->capture, &bench->error));
    return trace.flaws;
}

// The run so far has exactly these flaws, and the one after it has none.
static void expect_flaws(struct bench *bench, unsigned flaws, const char *words)
{
    cr_assert_eq(collect_flaws(bench), flaws);
    assert_mentions(trace_flaw_text(flaws), words);
    run_child(bench, PSB, 16);
    cr_assert_eq(collect_flaws(bench), 0);
}

Test(capture, configures_one_inherited_event)
{
    struct bench bench;
    bench_open(&bench, 2);
    const struct stand_in *kernel = &bench.kernel;
    cr_assert(kernel->pinned && kernel->anchored && kernel->enabled);
    cr_assert(kernel->attr.config == 0x800 && kernel->attr.inherit && kernel->attr.disabled);
    cr_assert_str_eq(kernel->filter, "filter 0x1000/0x1000,filter 0x9000/0x1000");
    bench_close(&bench);
}

Test(capture, each_run_gets_its_own_bytes_through_wraps_and_truncations)
{
    struct bench bench;
    bench_open(&bench, 2);
    uint64_t seed = 4;
    uint8_t *packets = allocate(2 * CAPTURE_MIN_BUFFER, 1);
    for (size_t i = 0; i < 2 * CAPTURE_MIN_BUFFER; i++)
        packets[i] = i < 16 ? (uint8_t)PSB[i] : (uint8_t)draw(&seed, 256);

    unsigned truncations = 0;
    for (unsigned round = 0; round < 300; round++) {
        bool overfill = draw(&seed, 10) == 0;
        size_t size = 16 + draw(&seed, CAPTURE_MIN_BUFFER * 3 / 4) + overfill * CAPTURE_MIN_BUFFER;
        run_child(&bench, packets, size);
        stand_in_run(&bench.kernel, STAND_IN_SERVER, "reaped", 6);

        struct run_trace trace;
        cr_assert(capture_collect(&bench.capture, &trace, &bench.error));
        cr_assert_eq(trace.flaws, overfill ? TRACE_TRUNCATED : 0);
        cr_assert(overfill ? trace.size < size : trace.size == size + strlen("reaped"));
        cr_assert_eq(memcmp(trace.bytes, packets, overfill ? trace.size : size), 0);
        cr_assert(capture_prepare(&bench.capture, &bench.error));
        truncations += overfill;
    }
    cr_assert(truncations > 0 && bench.kernel.events == 1 + truncations);
    cr_assert_str_eq(bench.kernel.filter, "filter 0x1000/0x1000,filter 0x9000/0x1000");
    free(packets);
    bench_close(&bench);
}

Test(capture, a_run_that_is_drained_may_be_of_any_length)
{
    struct bench bench;
    bench_open(&bench, 2);
    static const uint8_t packets[CAPTURE_MIN_BUFFER / 3] = PSB;
    stand_in_fork(&bench.kernel);
    for (int i = 0; i < 20; i++) {
        stand_in_run(&bench.kernel, bench.kernel.child, packets, sizeof packets);
        ring_drain(&bench.capture.ring);
    }
    stand_in_exit(&bench.kernel, bench.kernel.child);
    struct run_trace trace;
    cr_assert(capture_collect(&bench.capture, &trace, &bench.error));
    cr_assert(trace.flaws == 0 && trace.size == 20 * sizeof packets);
    cr_assert_arr_eq(trace.bytes + 19 * sizeof packets, packets, sizeof packets);
    bench_close(&bench);
}

Test(capture, a_buffer_within_a_chunk_of_full_may_have_been_overrun)
{
    struct bench bench;
    bench_open(&bench, 2);
    static const uint8_t packets[CAPTURE_MIN_BUFFER * 7 / 8] = PSB;
    for (int laps = 0; laps <= 1; laps++) {
        run_child(&bench, packets, sizeof packets);
        if (laps) {
            bench.kernel.ring.pending = CAPTURE_MIN_BUFFER - 64;
            soft_ring_stop(&bench.kernel.ring, 0);
        }
        expect_flaws(&bench, TRACE_TRUNCATED, "overfilled");
    }
    bench_close(&bench);
}

Test(capture, a_trace_without_an_opening_sync_is_lost_not_short)
{
    struct bench bench;
    bench_open(&bench, 2);
    run_child(&bench, "\0\0\0" PSB, 19);
    expect_flaws(&bench, 0, "nothing");
    run_child(&bench, "\x06" PSB, 17);
    expect_flaws(&bench, TRACE_NO_SYNC, "sync");
    run_child(&bench, PSB, 15);
    expect_flaws(&bench, TRACE_NO_SYNC, "sync");

    stand_in_run(&bench.kernel, STAND_IN_SERVER, "", 0);
    expect_flaws(&bench, TRACE_NO_SYNC, "sync");
    bench_close(&bench);
}

Test(capture, follows_threads_and_flags_an_exec)
{
    struct bench bench;
    bench_open(&bench, 2);
    struct stand_in *kernel = &bench.kernel;
    cr_assert(kernel->attr.remove_on_exec);
    for (int execs = 0; execs <= 1; execs++) {
        stand_in_fork(kernel);
        stand_in_run(kernel, kernel->child, PSB, 16);
        struct fork_record thread = {kernel->child, kernel->child, 900, kernel->child, 0};
        soft_ring_record(&kernel->ring, PERF_RECORD_FORK, 0, &thread, sizeof thread);
        stand_in_run(kernel, 900, "thread", 6);
        stand_in_exit(kernel, 900);
        if (!execs)
            stand_in_exit(kernel, kernel->child);
        expect_flaws(&bench, execs ? TRACE_EXEC : 0, execs ? "another program" : "nothing");
    }
    bench_close(&bench);
}

Test(capture, flags_gaps_corruption_and_time_spent_on_another_cpu)
{
    struct bench bench;
    bench_open(&bench, 2);
    run_child(&bench, PSB, 16);
    bench.kernel.times.enabled += 5000;
    expect_flaws(&bench, TRACE_UNTRACED, "left its CPU");

    run_child(&bench, PSB, 16);
    soft_ring_stop(&bench.kernel.ring, PERF_AUX_FLAG_PARTIAL);
    expect_flaws(&bench, TRACE_PARTIAL, "paused");

    run_child(&bench, PSB, 16);
    soft_ring_record(&bench.kernel.ring, PERF_RECORD_FORK, 0, "cut off", 8);
    expect_flaws(&bench, TRACE_CORRUPT | TRACE_NO_SYNC, "corrupt");
    bench_close(&bench);
}

Test(capture, replaces_filters_for_a_late_library)
{
    struct bench bench;
    bench_open(&bench, 2);
    bench.kernel.failing_call = bench.kernel.calls_made + 1;
    bench.kernel.failure = ENOMEM;
    cr_assert_not(capture_set_filters(&bench.capture, code, 3, &bench.error));
    cr_assert_not(filter_plan_covers(&bench.capture.plan, 0xb000));

    cr_assert(capture_set_filters(&bench.capture, code, 3, &bench.error));
    cr_assert(filter_plan_covers(&bench.capture.plan, 0xb000));
    cr_assert_str_eq(bench.kernel.filter, "filter 0x1000/0x1000,filter 0x9000/0x3000");
    bench_close(&bench);
}

Test(capture, traces_everything_on_a_cpu_without_filters)
{
    struct bench bench;
    bench_open(&bench, 0);
    cr_assert(capture_set_filters(&bench.capture, code, 3, &bench.error));
    cr_assert_eq(bench.capture.plan.count, 0);
    bench_close(&bench);
}

Test(capture, halves_the_buffer_until_it_is_granted)
{
    static const int shortages[] = {EPERM, ENOMEM};
    for (size_t i = 0; i < COUNT_OF(shortages); i++) {
        struct bench bench;
        stand_in_open(&bench.kernel, 2);
        bench.kernel.short_of_memory = shortages[i];
        bench.kernel.lock_limit = CAPTURE_MIN_BUFFER;
        cr_assert_not(start(&bench, SIZE_MAX));
        assert_mentions(bench.error.message, i ? "free -h" : "kernel.perf_event_mlock_kb=");

        bench.kernel.lock_limit = 516 << 10;
        cr_assert(start(&bench, 0), "%s", bench.error.message);
        cr_assert_eq(bench.capture.buffer_size, 256 << 10);
        cr_assert_leq(bench.kernel.attr.aux_watermark, bench.capture.buffer_size / 4);
        bench_close(&bench);
    }
}

Test(capture, without_the_pmu_names_the_alternative_at_once)
{
    struct bench bench;
    stand_in_open(&bench.kernel, 2);
    tree_delete(bench.kernel.sys_root, PMU_PATH);
    cr_assert_not(start(&bench, 0));
    assert_mentions(bench.error.message, "--trace translate");
    cr_assert_eq(bench.kernel.calls_made, 0);
    bench_close(&bench);
}

// The calls of capture_open, in order.
enum call {
    PIN = 1,
    OPEN,
    MAP_RECORDS,
    MAP_AUX,
    FILTER,
    ENABLE,
    READ,
    ANCHOR,
};

static const struct {
    enum call call;
    int number;
    const char *words;
} refusals[] = {
    {PIN, ESRCH, "truzz-pt run"},
    {PIN, EINVAL, "taskset"},
    {PIN, EPERM, "chmod u-s"},
    {OPEN, EACCES, "sudo sysctl kernel.perf_event_paranoid=2"},
    {OPEN, EPERM, "--cap-add PERFMON"},
    {OPEN, ENOSYS, "CONFIG_PERF_EVENTS"},
    {OPEN, ENOENT, "mount -t sysfs"},
    {OPEN, ENODEV, "chcpu"},
    {OPEN, EINVAL, "uname -r"},
    {OPEN, E2BIG, "too old"},
    {OPEN, EOPNOTSUPP, "lacks a feature"},
    {OPEN, EBUSY, "another tracer"},
    {OPEN, ESRCH, "the target ended"},
    {OPEN, ENFILE, "fs.file-max"},
    {OPEN, ENOMEM, "free -h"},
    {MAP_RECORDS, EINVAL, "size or place"},
    {MAP_RECORDS, EPERM, "locked-memory"},
    {MAP_AUX, EPERM, "locked-memory"},
    {MAP_AUX, ENOMEM, "free -h"},
    {MAP_AUX, EOPNOTSUPP, "writes no trace"},
    {ANCHOR, EMFILE, "ulimit -n"},
    {FILTER, EINVAL, "older kernels"},
    {FILTER, EOPNOTSUPP, "--module"},
    {FILTER, ENOMEM, "free -h"},
    {ENABLE, EACCES, "cannot start"},
    {READ, EIO, "truzz-pt doctor"},
};

Test(capture, explains_each_refusal_and_leaves_nothing_open)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct bench bench;
        stand_in_open(&bench.kernel, 2);
        bench.kernel.failing_call = refusals[i].call;
        bench.kernel.failure = refusals[i].number;
        cr_assert_not(start(&bench, CAPTURE_MIN_BUFFER));
        assert_mentions(bench.error.message, refusals[i].words);
        assert_mentions(bench.error.message, strerror(refusals[i].number));
        assert_mentions(bench.error.message, "--trace translate");
        stand_in_close(&bench.kernel);
    }
}

Test(capture, a_failed_restart_is_reported_and_tried_again)
{
    struct bench bench;
    bench_open(&bench, 2);
    soft_ring_stop(&bench.kernel.ring, PERF_AUX_FLAG_TRUNCATED);
    struct run_trace trace;
    cr_assert(capture_collect(&bench.capture, &trace, &bench.error));
    bench.kernel.failing_call = bench.kernel.calls_made + 1;
    bench.kernel.failure = EACCES;
    cr_assert_not(capture_prepare(&bench.capture, &bench.error));
    cr_assert(capture_prepare(&bench.capture, &bench.error));
    cr_assert_not(bench.kernel.ring.disabled);
    bench_close(&bench);
}
