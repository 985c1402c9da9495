// truzz-pt record: the PT trace of one run, saved with its module map.
#include <sys/wait.h>

#include "base/stop.h"
#include "cli/command.h"
#include "exec/trace_edges.h"
#include "target/workload.h"

static bool record_run(struct workload *workload, const struct options *options,
                       struct error *error)
{
    struct target *target = &workload->target;
    struct input input = workload_input(workload);
    struct run run;
    if (!target_choose_trace(target, &input, 1, error) ||
        !target_run(target, &input, 1, &run, error))
        return false;
    if (*stop_flag())
        return true;
    const struct trace_edges *traces = target->executor->traces;
    if (!traces->has_run)
        return fail(error, "there is no trace to save: %s", run.why_lost);
    if (!trace_edges_save(traces, options->output, error))
        return false;

    bool by_cpu = traces->origin == TRACE_FROM_HARDWARE;
    log_note(&workload->log, "%s holds %zu bytes of packets, written by %s (--trace %s)",
             options->output, traces->packet_size, by_cpu ? "the CPU" : "software, not by the CPU",
             target->back_end->name);
    if (run.outcome == OUTCOME_LOST)
        return fail(error, "the trace is incomplete: %s", run.why_lost);
    workload_note_outcome(workload, options->input, &run);
    workload_note_unread(workload, &run);
    return true;
}

static bool record(const struct options *options, int *ending, struct error *error)
{
    struct workload workload;
    options_open_workload(options, &workload);
    workload.config.keep_packets = true;

    bool ok = workload_load_file(&workload, options->input, error) &&
              workload_check_output(&workload, options->output, error) &&
              workload_start_on_file(&workload, WORKLOAD_TIMEOUT_MS, error) &&
              record_run(&workload, options, error);
    *ending = W_EXITCODE(0, *stop_flag());
    workload_close(&workload);
    return ok;
}

static bool check(const struct options *options, struct error *error)
{
    if (!options->output)
        return fail(error, "record needs a file to write: name it with -o");
    if (options->trace && !options->trace->makes_packets)
        return fail(error, "--trace %s makes no packets: use pt or pt-soft", options->trace->name);
    return true;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "-i FILE -o TRACE [options]",
    .summary = "save the Intel PT trace of one run",
    .description =
        "Runs the target once on FILE, and saves its PT packets and module map as TRACE.\n"
        "The CPU writes the packets where it can (--trace pt), or else software (pt-soft).\n",
    .examples = "  truzz-pt record -i /bin/true -o true.trace -- readelf -h @@\n",
    .groups =
        OPTIONS_INPUT | OPTIONS_RECORDING | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING,
    .needs_input = true,
    .check = check,
    .run = record,
};
