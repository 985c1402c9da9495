// truzz-pt run: one run under the back end, which looks from outside like a run without it.
#include <string.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/stop.h"
#include "cli/command.h"
#include "cli/heap_text.h"
#include "fuzz/fuzzer.h"
#include "model/program.h"
#include "sandbox/process_flood.h"
#include "store/names.h"
#include "target/workload.h"

static bool run_once(const struct workload *workload, bool checks_heap, int *ending,
                     struct error *error)
{
    const struct target *target = &workload->target;
    struct request request = target->request;
    struct executor *executor = checks_heap        ? target->checker
                                : request.schedule ? target->scheduled
                                                   : target->executor;
    request.raw_exits = true;
    request.no_retries = true; // a second try would repeat the output
    struct input input = workload_input(workload);
    struct run run;
    if (!executor_run(executor, request, &input, 1, &run, error))
        return false;
    if (run.heap_fault)
        heap_text_print(stderr, run.heap_fault, workload->target.program.path);
    if (checks_heap && !run.heap_checked && run.outcome != OUTCOME_LOST)
        log_note(&workload->log, NO_ALLOCATOR_MESSAGE);

    switch (run.outcome) {
    case OUTCOME_EXIT:
        if (run.was_idle)
            log_note(&workload->log, "the target can only wait, so its run is over");
        *ending = W_EXITCODE(run.code, 0);
        return true;
    case OUTCOME_CRASH:
        if (run.crash == CRASH_MEMORY)
            return fail(error, "%s", flood_message(FLOOD_MEMORY));
        *ending = run.exits_anyway ? W_EXITCODE(run.exit_status, 0) : W_EXITCODE(0, run.code);
        return true;
    case OUTCOME_HANG:
        if (run.is_deadlock)
            return fail(error, "the target hangs in a deadlock: its threads wait for each other");
        return fail(error, "the target hangs, and was stopped after %u ms; -t allows more",
                    request.timeout_ms);
    case OUTCOME_LOST:
        break;
    }
    *ending = W_EXITCODE(0, *stop_flag());
    return !run.why_lost || fail(error, "%s", run.why_lost);
}

static bool run(const struct options *options, int *ending, struct error *error)
{
    struct workload workload;
    options_open_workload(options, &workload);
    workload.config.show_output = true;
    workload.config.fixed_clocks = false;
    workload.config.input_alias = options->input;
    // Our copy of the file is the one that has sidecars beside it. Under --sysroot, the user's
    // path may name another file.
    bool has_sidecars = options->sidecars || contexts_name_has_sidecars(options->input);
    workload.config.hides_alias =
        has_sidecars || options->sysroot ||
        (options->extension && !path_has_extension(options->input, options->extension));
    bool checks_heap = options->heap_check.given && options->heap_check.value != HEAP_CHECK_OFF;
    if (!workload.config.schedule && !checks_heap)
        workload.config.schedule = name_schedule(options->input);
    if (workload.config.schedule && checks_heap)
        return fail(error,
                    "the heap checker cannot follow a schedule; drop --schedule or --heap-check");
    // A schedule counts accesses to memory, so all must be as it was in the campaign.
    workload.config.hides_alias |= workload.config.schedule != 0;
    workload.config.environment.keeps_panics = !workload.config.schedule;
    bool ok = workload_load_file(&workload, options->input, error) &&
              (has_sidecars ? workload_start_on_file : workload_start)(&workload, 0, error) &&
              run_once(&workload, checks_heap, ending, error);
    workload_close(&workload);
    return ok;
}

const struct command run_command = {
    .name = "run",
    .synopsis = "-i FILE [options]",
    .summary = "run one input, passing the output and exit status through",
    .description =
        "Runs the target once on FILE under the chosen back end. The output and the exit\n"
        "status, or the fatal signal, are the target's. There is no time-out unless -t.\n"
        "With --heap-check all, a misuse of the heap is reported and ends the run by SIGABRT.\n",
    .examples = "  truzz-pt run -i /bin/true -- readelf -h @@\n"
                "  truzz-pt run -i photo.jpg -- djpeg > photo.ppm\n"
                "  truzz-pt run --heap-check all -i suspect.o -- readelf -a @@\n",
    .groups = OPTIONS_INPUT | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING | OPTIONS_HEAP |
              OPTIONS_SCHEDULE,
    .needs_input = true,
    .run = run,
};
