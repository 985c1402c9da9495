// truzz-pt record: the PT trace of one run, saved with its module map.
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/command_setup.h"
#include "cli/stop.h"

static bool spares_input(const struct rig *rig, const char *output, struct error *error)
{
    const char *input = rig_find_input(rig, output);
    return !input || fail(error, "-o would overwrite the input %s; name another file", input);
}

static bool record_run(struct rig *rig, const struct options *options, struct error *error)
{
    struct harness *harness = &rig->harness;
    struct input input = rig_input(rig);
    struct run run;
    if (!harness_choose_trace(harness, &input, 1, error) ||
        !executor_run(harness->executor, &input, 1, &run, error))
        return false;
    if (*stop_flag())
        return true;
    if (!harness->traces.has_run)
        return fail(error, "there is no trace to save: %s", run.why_lost);
    if (!trace_edges_save(&harness->traces, options->output, error))
        return false;

    bool by_cpu = harness->traces.options.origin == TRACE_FROM_HARDWARE;
    log_note(&rig->log, "%s holds %zu bytes of packets, written by %s (--trace %s)",
             options->output, harness->traces.packet_size,
             by_cpu ? "the CPU" : "software, not by the CPU", harness->trace_name);
    if (run.outcome == OUTCOME_LOST)
        return fail(error, "the trace is incomplete: %s", run.why_lost);
    rig_note_outcome(rig, options->input, &run);
    rig_note_unread(rig, &run);
    return true;
}

static bool record(const struct options *options, int *ending, struct error *error)
{
    struct rig rig;
    rig_open(&rig, options);
    rig.wishes.keep_packets = true;

    bool ok = rig_load_file(&rig, options->input, error) &&
              spares_input(&rig, options->output, error) &&
              rig_start_on_file(&rig, RIG_TIMEOUT_MS, error) && record_run(&rig, options, error);
    *ending = W_EXITCODE(0, *stop_flag());
    rig_close(&rig);
    return ok;
}

static bool check(const struct options *options, struct error *error)
{
    if (!options->output)
        return fail(error, "record needs a file to write: name it with -o");
    if (options->trace == TRACE_TRANSLATE || options->trace == TRACE_AFL)
        return fail(error, "--trace %s makes no packets: use pt or pt-soft",
                    options->trace == TRACE_AFL ? "afl" : "translate");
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
