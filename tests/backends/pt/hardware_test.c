// --trace pt with a real fork server and real guests. The packets are the stepper's, not a CPU's.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "cli/tally.h"
#include "exec/trace_edges.h"
#include "target/back_ends.h"
#include "target/self_test.h"
#include "target/trace_race.h"
#include "tests/backends/pt/oracle_listing.h"
#include "tests/backends/pt/stepper.h"
#include "tests/pt/capture/clock_as_pt.h"
#include "tests/pt/capture/support.h"
#include "tests/system/workspace.h"

WORKSPACE_SUITE(hardware);

// Milliseconds. Stepping is slow, and no pass may depend on the machine's speed.
#define PATIENCE 120000

struct bench {
    struct stepper stepper;
    char *command[5];
    struct target_config options;
    bool must_repeat;
    struct log log;
    char notes[4096];
    struct target target;
    struct error error;
};

static void take_note(void *context, const char *line)
{
    struct bench *bench = context;
    size_t used = strlen(bench->notes);
    snprintf(bench->notes + used, sizeof bench->notes - used, "%s\n", line);
}

// The test may change `options` and the stepper before it starts the bench.
static void prepare(struct bench *bench, const char *program, unsigned address_ranges)
{
    require_program(program);
    *bench = (struct bench){.command = {(char *)program, "@@"}, .log = {take_note, bench}};
    stepper_open(&bench->stepper, address_ranges);
    bench->options = (struct target_config){
        .command = bench->command,
        .trace = &pt_back_end,
        .pt_source = stepper_source(&bench->stepper),
    };
}

static bool try_start(struct bench *bench)
{
    return target_open(&bench->target, &bench->options, &bench->log, &bench->error);
}

static void start(struct bench *bench)
{
    cr_assert(try_start(bench), "%s", bench->error.message);
    bench->target.request.timeout_ms = PATIENCE;
}

static void bench_open(struct bench *bench, const char *program)
{
    prepare(bench, program, 2);
    start(bench);
}

static void bench_close(struct bench *bench)
{
    target_close(&bench->target);
    stepper_close(&bench->stepper);
}

static struct input input_of(const char *text)
{
    return (struct input){(const uint8_t *)text, (uint32_t)strlen(text)};
}

static struct run run_text(struct bench *bench, const char *text)
{

    struct input input = input_of(text);
    struct run run;
    cr_assert(target_run(&bench->target, &input, 1, &run, &bench->error), "%s",
              bench->error.message);
    return run;
}

static struct run expect_outcome(struct bench *bench, const char *text, enum outcome outcome,
                                 int code)
{
    struct run run = run_text(bench, text);
    cr_assert(run.outcome == outcome && run.code == code, "%s on '%s': outcome %d, code %d; %s",
              bench->command[0], text, run.outcome, run.code, run.why_lost ? run.why_lost : "");
    return run;
}

static void expect_lost(struct bench *bench, const char *text, const char *words)
{
    struct run run = expect_outcome(bench, text, OUTCOME_LOST, 0);
    assert_mentions(run.why_lost, words);
    cr_assert_eq(run.edges.count, 0);
}

static char *listing_of(const struct bench *bench, const struct run *run)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    struct tally tally = {0};
    tally_add(&tally, run->edges);
    tally_print(&tally, &bench->target.edges, &bench->target.modules, out);
    tally_close(&tally);
    fclose(out);
    return text;
}

static void expect_oracle(struct bench *bench, const char *text, enum outcome outcome, int code)
{
    struct run run = expect_outcome(bench, text, outcome, code);
    char *listing = listing_of(bench, &run);
    char *wanted = oracle_listing(text, bench->command[0], bench->command[1]);
    cr_assert_str_eq(listing, wanted, "%s on '%s'", bench->command[0], text);
    free(wanted);
    free(listing);
}

static void check_program(const char *program, bool by_stdin, unsigned address_ranges)
{
    struct bench bench;
    prepare(&bench, program, address_ranges);
    if (by_stdin)
        bench.command[1] = NULL;
    start(&bench);
    expect_oracle(&bench, "a longer input", OUTCOME_EXIT, 0);
    expect_oracle(&bench, "short", OUTCOME_EXIT, 0);
    cr_assert(bench.stepper.servers == 1 && bench.stepper.workers == 2);
    bench_close(&bench);
}

Test(hardware, gives_the_oracles_edges_however_a_program_is_linked)
{
    check_program(GUEST("basic_pie"), false, 2);
    check_program(GUEST("basic_fixed"), true, 2);
    check_program(GUEST("bare"), true, 2);
}

Test(hardware, runs_a_static_program)
{
    struct bench bench;
    bench_open(&bench, GUEST("basic_static_pie"));
    cr_assert_gt(expect_outcome(&bench, "!", OUTCOME_EXIT, 3).edges.count, 100);
    bench_close(&bench);
}

Test(hardware, runs_programs_of_another_libc)
{
    check_program(GUEST("basic_musl"), false, 2);
}

Test(hardware, a_worker_is_as_good_as_a_new_process)
{
    check_program(GUEST("own_thread"), false, 2);
}

Test(hardware, a_run_leaves_nothing_in_what_a_constructor_opened)
{
    struct bench bench;
    bench_open(&bench, GUEST("inherits_files"));
    for (int i = 0; i < 3; i++)
        expect_outcome(&bench, "a", OUTCOME_EXIT, 0);
    bench_close(&bench);
}

Test(hardware, refuses_a_program_that_is_started_through_its_loader)
{
    struct bench bench;
    prepare(&bench, "/lib64/ld-linux-x86-64.so.2", 2);
    bench.command[1] = GUEST("basic_pie");
    cr_assert_not(try_start(&bench));
    assert_mentions(bench.error.message, "through its loader");
    stepper_close(&bench.stepper);
}

Test(hardware, finds_a_library_through_origin_with_any_number_of_filters)
{
    for (unsigned address_ranges = 0; address_ranges <= 2; address_ranges++)
        check_program(GUEST("uses_library"), false, address_ranges);
}

Test(hardware, follows_the_vdso_on_a_cpu_without_filters)
{
    struct bench bench;
    prepare(&bench, GUEST("vdso_time"), 0);
    start(&bench);
    expect_oracle(&bench, "time", OUTCOME_EXIT, 0);
    bench_close(&bench);
}

Test(hardware, tells_exits_crashes_and_hangs_apart)
{
    struct bench bench;
    bench_open(&bench, GUEST("endings"));
    expect_oracle(&bench, "exit 7", OUTCOME_EXIT, 7);
    expect_oracle(&bench, "null", OUTCOME_CRASH, SIGSEGV);
    expect_oracle(&bench, "abort", OUTCOME_CRASH, SIGABRT);
    bench.target.request.timeout_ms = 100;
    expect_outcome(&bench, "sleep", OUTCOME_HANG, 0);
    expect_outcome(&bench, "spin", OUTCOME_HANG, 0);
    bench.target.request.timeout_ms = PATIENCE;
    expect_oracle(&bench, "", OUTCOME_EXIT, 0);
    cr_assert_eq(bench.stepper.servers, 1);
    bench_close(&bench);
}

Test(hardware, sweeps_after_each_run)
{
    struct bench bench;
    bench_open(&bench, GUEST("litters"));
    expect_outcome(&bench, "one", OUTCOME_EXIT, 0);
    expect_outcome(&bench, "two", OUTCOME_EXIT, 0);
    bench_close(&bench);
}

Test(hardware, runs_an_input_again_with_filters_for_its_late_library)
{
    struct bench bench;
    bench_open(&bench, GUEST("uses_plugin"));
    expect_oracle(&bench, "first", OUTCOME_EXIT, 0);
    expect_oracle(&bench, "second", OUTCOME_EXIT, 0);
    cr_assert(bench.stepper.servers == 1 && bench.stepper.workers == 3);
    bench_close(&bench);
}

Test(hardware, follows_a_plugin_that_is_loaded_after_another_was_unloaded)
{
    for (unsigned address_ranges = 1; address_ranges <= 2; address_ranges++) {
        struct bench bench;
        prepare(&bench, GUEST("swaps_plugins"), address_ranges);
        start(&bench);
        expect_oracle(&bench, "input", OUTCOME_EXIT, 0);
        bench_close(&bench);
    }
}

Test(hardware, shows_the_output_of_a_repeated_input_once)
{
    struct bench bench;
    prepare(&bench, GUEST("uses_plugin"), 2);
    bench.options.show_output = true;
    cr_assert(freopen("output", "w", stdout));
    start(&bench);
    expect_outcome(&bench, "", OUTCOME_EXIT, 0);
    expect_outcome(&bench, "", OUTCOME_EXIT, 0);
    cr_assert_eq(bench.stepper.workers, 3);
    bench_close(&bench);

    struct contents output = read_contents("output");
    cr_assert(output.size > 0 && 2 * (strcspn(output.bytes, "\n") + 1) == output.size);
    free(output.bytes);
}

Test(hardware, loads_a_late_library_once_ahead_of_the_fork)
{
    struct bench bench;
    prepare(&bench, GUEST("uses_plugin"), 2);
    bench.options.favours_speed = true;
    start(&bench);
    struct run run = expect_outcome(&bench, "first", OUTCOME_EXIT, 0);
    char *listing = listing_of(&bench, &run);
    assert_mentions(listing, "libplugin.so+");
    free(listing);
    cr_assert_eq(expect_outcome(&bench, "first", OUTCOME_EXIT, 0).branches, run.branches);
    cr_assert(bench.stepper.servers == 2 && bench.stepper.workers == 3);
    bench_close(&bench);
}

Test(hardware, a_wrapped_trace_is_whole_and_a_cut_one_is_lost)
{
    struct bench bench;
    bench_open(&bench, GUEST("basic_pie"));
    bench.stepper.padding = CAPTURE_MIN_BUFFER - 40;
    expect_lost(&bench, "too much for what is left", "overfilled");
    bench.stepper.padding = CAPTURE_MIN_BUFFER / 2 - 64;
    expect_oracle(&bench, "up to the middle", OUTCOME_EXIT, 0);
    bench.stepper.padding =
        CAPTURE_MIN_BUFFER - 24 - bench.stepper.kernel.ring.aux_head % CAPTURE_MIN_BUFFER;
    bench.stepper.padding &= ~7UL;
    expect_oracle(&bench, "across the end", OUTCOME_EXIT, 0);
    cr_assert_eq(bench.stepper.kernel.ring.aux_head / CAPTURE_MIN_BUFFER, 1);

    bench.stepper.overflows = true;
    expect_lost(&bench, "overflow", "dropped packets");
    bench_close(&bench);
}

Test(hardware, a_hang_that_overfills_the_buffer_stays_one_and_costs_no_other_run)
{
    struct bench bench;
    bench_open(&bench, GUEST("endings"));
    bench.stepper.padding = CAPTURE_MIN_BUFFER;
    struct run crash = expect_outcome(&bench, "null", OUTCOME_LOST, SIGSEGV);
    cr_assert_gt(crash.retries, 0);
    bench.target.request.timeout_ms = 100;
    expect_outcome(&bench, "spin", OUTCOME_HANG, 0);
    bench.stepper.padding = 0;
    bench.target.request = (struct request){PATIENCE, .no_retries = true};
    for (int i = 0; i < 3; i++)
        expect_outcome(&bench, "", OUTCOME_EXIT, 0);
    bench_close(&bench);
}

Test(hardware, an_exec_is_a_lost_run)
{
    struct bench bench;
    bench_open(&bench, GUEST("execs"));
    expect_lost(&bench, "x", "another program");
    bench_close(&bench);
}

// readelf's loader meets libc before libbfd, which is traced.
Test(hardware, two_filters_leave_out_libc)
{
    struct bench bench;
    bench_open(&bench, "/usr/bin/readelf");
    const struct trace_edges *traces = bench.target.executor->traces;
    size_t traced = 0;
    for (size_t i = 0; i < traces->images.count; i++) {
        const struct code_image *image = traces->images.items[i];
        bool covered = false;
        for (const struct trace_filter *filter = traces->setup.filters;
             filter < traces->setup.filters + traces->setup.filter_count; filter++)
            covered |= filter->start < image->end && image->start < filter->end;
        cr_expect_eq(covered, image->traced, "%s", image->path);
        traced += image->traced;
    }
    cr_assert_geq(traced, 4);
    bench_close(&bench);
}

// No packets come, so the best that a run can do is to lack them.
Test(hardware, the_real_kernel_follows_the_servers_workers)
{
    static const char *const cases[][2] = {
        {GUEST("basic_pie"), "no sync point"},
        {GUEST("threads"), "no sync point"},
        {GUEST("execs"), "another program"},
    };
    if (!may_open_events())
        cr_skip_test("perf_event_open is not allowed here");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bench bench;
        prepare(&bench, cases[i][0], 0);
        struct perf_calls calls = clock_as_pt(bench.stepper.kernel.sys_root);
        bench.options.pt_source.calls = &calls;
        start(&bench);
        for (int round = 0; round < 10; round++)
            expect_lost(&bench, "x", cases[i][1]);
        bench_close(&bench);
    }
}

Test(hardware, a_dead_server_costs_one_run)
{
    struct bench bench;
    bench_open(&bench, GUEST("basic_pie"));
    kill(bench.stepper.kernel.server, SIGKILL);
    expect_lost(&bench, "x", "fork server died");
    expect_oracle(&bench, "x", OUTCOME_EXIT, 0);
    bench_close(&bench);
}

Test(hardware, saves_a_run_that_decodes_to_the_same_edges)
{
    struct bench bench;
    prepare(&bench, GUEST("uses_library"), 2);
    bench.options.keep_packets = true;
    start(&bench);
    struct run run = expect_outcome(&bench, "saved", OUTCOME_EXIT, 0);
    struct error *error = &bench.error;
    struct trace_file file;
    struct code_images images = {0};
    cr_assert(trace_edges_save(bench.target.executor->traces, "trace", error) &&
                  trace_file_read(&file, "trace", error) &&
                  trace_file_load_images(&file, &images, error),
              "%s", error->message);

    struct decoder *decoder =
        decoder_open(&images, (struct decoder_options){DECODER_LIBIPT, .setup = file.setup});
    struct decoded_trace decoded = decoder_decode(decoder, file.packets, file.packet_size);
    cr_assert(decoded.status.flaws == 0 && decoded.edges.count == run.edges.count);
    decoder_close(decoder);
    code_images_close(&images);
    trace_file_close(&file);
    bench_close(&bench);
}

Test(hardware, refuses_restore_a_missing_library_and_a_machine_without_pt)
{
    struct bench bench;
    copy_file(GUEST("uses_library"), "orphan");
    prepare(&bench, "./orphan", 2);
    cr_assert_not(try_start(&bench));
    assert_mentions(bench.error.message, "install the library");

    bench.options.reset = RESET_RESTORE;
    cr_assert_not(try_start(&bench));
    assert_mentions(bench.error.message, "every system call");

    bench.options.reset = RESET_AUTO;
    tree_delete(bench.stepper.kernel.sys_root, PMU_PATH);
    cr_assert_not(try_start(&bench));
    assert_mentions(bench.error.message, "--trace translate");
    cr_assert_eq(bench.stepper.servers, 0);
    bench_close(&bench);
}

// By this clock a round takes 0.8 s, unless the stepper has had a part in it.
static struct {
    const struct stepper *stepper;
    unsigned workers;
    uint64_t now, stepped_round_us;
} fake_time = {.stepped_round_us = 80000};

static uint64_t fake_clock(void)
{
    bool stepped = fake_time.workers != fake_time.stepper->workers;
    fake_time.workers = fake_time.stepper->workers;
    return fake_time.now += stepped ? fake_time.stepped_round_us : 800000;
}

static void choose(struct bench *bench, const char *name, const char *words)
{
    const struct input inputs[] = {input_of("one"), input_of("another")};
    bench->options.trace = NULL;
    bench->options.favours_speed = true;
    start(bench);
    fake_time.stepper = &bench->stepper;
    bench->target.clock = fake_clock;
    bench->target.must_repeat = bench->must_repeat;
    cr_assert(target_choose_reset(&bench->target, inputs, COUNT_OF(inputs), &bench->error));
    target_describe(&bench->target);
    cr_assert_str_eq(bench->target.back_end->name, name, "%s", bench->notes);
    assert_mentions(bench->notes, words);
}

static void expect_choice(struct bench *bench, const char *name, const char *words)
{
    choose(bench, name, words);
    cr_assert_gt(expect_outcome(bench, "more", OUTCOME_EXIT, 0).edges.count, 0);
    bench_close(bench);
}

Test(hardware, auto_takes_pt_once_it_agrees_on_the_target)
{
    struct bench bench;
    prepare(&bench, GUEST("uses_plugin"), 2);
    expect_choice(&bench, "pt", "the same edges");
}

// Its start-up reads the environment, so the oracle, which has another, cannot be the judge.
Test(hardware, a_static_program_gives_the_translators_edges)
{
    struct bench bench;
    prepare(&bench, GUEST("basic_musl_static"), 2);
    expect_choice(&bench, "pt", "the same edges");
}

Test(hardware, auto_records_in_software_if_the_cpu_fails_its_check)
{
    for (int blind = 0; blind <= 1; blind++) {
        struct bench bench;
        prepare(&bench, GUEST("basic_pie"), 2);
        bench.options.keep_packets = true;
        bench.stepper.blind = blind;
        expect_choice(&bench, blind ? "pt-soft" : "pt", "edges");
    }
}

Test(hardware, auto_goes_by_the_time_of_a_run)
{
    struct bench bench;
    prepare(&bench, GUEST("basic_pie"), 2);
    fake_time.stepped_round_us = 2000000;
    expect_choice(&bench, "translate", "takes 400000 us, against 1000000 us under pt\n");

    prepare(&bench, GUEST("basic_pie"), 2);
    fake_time.stepped_round_us = 720000;
    expect_choice(&bench, "translate", "against 360000 us under pt, which is too small a gain");
}

Test(hardware, auto_leaves_threads_and_children_to_the_translator)
{
    static const char *const cases[][2] = {
        {GUEST("threads"), "has threads"},
        {GUEST("forks"), "starts processes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bench bench;
        prepare(&bench, cases[i][0], 2);
        bench.options.trace = NULL;
        start(&bench);
        struct executor *translator = bench.target.executor;
        const struct input input = input_of("abcdefg");
        cr_expect_not(trace_race(translator, translator, bench.target.request, clock_micros, &input,
                                 1, &(struct race){0}, &bench.error));
        assert_mentions(bench.error.message, cases[i][1]);
        bench_close(&bench);
    }
}

// The sum of a run's hits, each weighted by its edge.
static uint64_t weigh(struct run run)
{
    uint64_t sum = run.branches;
    for (uint32_t i = 0; i < run.edges.count; i++)
        sum += scramble(run.edges.hits[i].id) * run.edges.hits[i].count;
    return sum;
}

Test(hardware, auto_repeats_lost_runs_and_at_last_changes_its_mind)
{
    struct bench bench;
    prepare(&bench, GUEST("basic_pie"), 2);
    choose(&bench, "pt", "takes 40000 us, against 400000 us under translate");
    cr_assert_gt(bench.target.executor->startup_edges.count, 0);
    uint64_t expected = weigh(expect_outcome(&bench, "more", OUTCOME_EXIT, 0));

    bench.stepper.overflows = true;
    int runs = 0;
    for (; bench.target.back_end == &pt_back_end && runs < 50; runs++)
        cr_assert_eq(weigh(expect_outcome(&bench, "more", OUTCOME_EXIT, 0)), expected);
    cr_assert_eq(runs, 10);
    assert_mentions(bench.notes, "changes from pt to translate: runs get lost: the CPU dropped");
    cr_assert_str_eq(bench.target.executor->reset_name, "restore");
    cr_assert_eq(weigh(expect_outcome(&bench, "more", OUTCOME_EXIT, 0)), expected);
    bench_close(&bench);
}

Test(hardware, auto_keeps_the_translator_otherwise)
{
    struct bench bench;
    prepare(&bench, GUEST("basic_pie"), 2);
    bench.must_repeat = true;
    expect_choice(&bench, "translate", "a campaign repeats");

    prepare(&bench, GUEST("basic_pie"), 2);
    bench.stepper.blind = true;
    expect_choice(&bench, "translate", "edges differ");

    prepare(&bench, GUEST("basic_pie"), 2);
    bench.stepper.overflows = true;
    expect_choice(&bench, "translate", "dropped packets");

    prepare(&bench, GUEST("basic_pie"), 2);
    bench.stepper.kernel.failing_call = 1;
    bench.stepper.kernel.failure = EBUSY;
    expect_choice(&bench, "translate", "another tracer");

    prepare(&bench, GUEST("basic_pie"), 2);
    bench.options.reset = RESET_RESTORE;
    expect_choice(&bench, "translate", "--reset restore needs");
}

Test(hardware, the_self_test_passes_only_on_a_cpu_that_traces)
{
    struct stepper stepper;
    struct agreement agreement;
    struct error error;
    stepper_open(&stepper, 2);
    cr_assert(
        self_test(&pt_back_end, stepper_source(&stepper), SELF_TEST_SHORT, &agreement, &error),
        "%s", error.message);
    cr_assert(agreement.inputs == 3 && agreement.branches > 1000);
    stepper.blind = true;
    cr_assert_not(
        self_test(&pt_back_end, stepper_source(&stepper), SELF_TEST_SHORT, &agreement, &error));
    assert_mentions(error.message, "edges differ");
    stepper_close(&stepper);
}

Test(hardware, plays_sessions_over_a_real_socket)
{
    struct bench bench;
    prepare(&bench, GUEST("talker"), 2);
    memcpy(bench.command + 1, (char *[]){"server", "stream", "0.0.0.0"}, 3 * sizeof(char *));
    start(&bench);
    uint32_t silent = expect_outcome(&bench, "", OUTCOME_EXIT, 0).edges.count;
    cr_expect_gt(silent, 0);
    cr_expect_gt(expect_outcome(&bench, "login", OUTCOME_EXIT, 0).edges.count, silent);
    expect_outcome(&bench, "login" SESSION_SEPARATOR "boom", OUTCOME_CRASH, SIGSEGV);
    bench_close(&bench);
}
