// truzz-pt run: one run under the back end, which looks from outside like a run without it.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/path.h"
#include "base/stop.h"
#include "cli/command.h"
#include "cli/heap_text.h"
#include "cli/pcap_export.h"
#include "exec/crash_text.h"
#include "exec/dialogue_text.h"
#include "exec/session_player.h"
#include "fuzz/fuzzer.h"
#include "model/program.h"
#include "sandbox/process_flood.h"
#include "store/names.h"
#include "target/workload.h"

enum {
    NATIVE_SLEEP_MS = 3000 // that a server may spend asleep before it is sent more
};

static bool wants_heap_check(const struct options *options)
{
    return options->heap_check.given && options->heap_check.value != HEAP_CHECK_OFF;
}

static bool show_dialogue(const struct workload *workload, struct input dialogue, const char *pcap,
                          struct error *error)
{
    const struct endpoint *endpoint = &workload->target.setup.endpoint;
    char *text = dialogue_text(dialogue);
    fputs(text, stdout);
    fflush(stdout);
    free(text);
    if (!dialogue.size)
        log_note(&workload->log, "nothing was sent or received");
    if (dialogue.size + sizeof(struct dialogue_part) >= MAX_DIALOGUE_BYTES)
        log_note(&workload->log, "the dialogue is cut after %d bytes", MAX_DIALOGUE_BYTES);
    if (pcap && endpoint->address.any.sa_family == AF_UNIX)
        log_note(&workload->log, "the capture shows the Unix socket as port %d of 127.0.0.1",
                 PORT_OF_UNIX_SOCKETS);
    return !pcap || pcap_export(pcap, endpoint, dialogue, error);
}

static bool pass_on_outcome(const struct workload *workload, const struct run *run, int *ending,
                            struct error *error)
{
    switch (run->outcome) {
    case OUTCOME_EXIT:
        if (run->was_idle && !takes_sessions(&workload->target.setup))
            log_note(&workload->log, "the target can only wait, so its run is over");
        *ending = W_EXITCODE(run->code, 0);
        return true;
    case OUTCOME_CRASH:
        if (run->crash == CRASH_MEMORY)
            return fail(error, "%s", flood_message(FLOOD_MEMORY));
        // A server would never have exited by itself, so its child's signal is the only news.
        if (run->exits_anyway && run->crash == CRASH_SIGNAL &&
            takes_sessions(&workload->target.setup)) {
            log_note(&workload->log, "a child of the target crashes with %s",
                     crash_text(run->crash, run->code, 0).text);
            *ending = W_EXITCODE(0, run->code);
            return true;
        }
        *ending = run->exits_anyway ? W_EXITCODE(run->exit_status, 0) : W_EXITCODE(0, run->code);
        return true;
    case OUTCOME_HANG:
        if (run->is_deadlock)
            return fail(error, "the target hangs in a deadlock: its threads wait for each other");
        return fail(error, "the target hangs, and was stopped after %u ms; -t allows more",
                    workload->target.request.timeout_ms);
    case OUTCOME_LOST:
        break;
    }
    *ending = W_EXITCODE(0, *stop_flag());
    return !run->why_lost || fail(error, "%s", run->why_lost);
}

static struct executor *choose_executor(const struct target *target, const struct options *options)
{
    if (options->native)
        return target->native;
    if (wants_heap_check(options))
        return target->checker;
    return target->request.schedule ? target->scheduled : target->executor;
}

static bool run_once(const struct workload *workload, const struct options *options, int *ending,
                     struct error *error)
{
    const struct target *target = &workload->target;
    bool is_session = takes_sessions(&target->setup);
    if (options->pcap && !is_session)
        return fail(error, "--pcap is for a target that takes its input on a socket; drop it, or "
                           "name the socket with --port");
    struct request request = target->request;
    request.raw_exits = request.shows_output = true;
    request.no_retries = true; // a second try would repeat the output
    request.keeps_dialogue = is_session;
    request.wait_ms = is_session && options->native ? NATIVE_SLEEP_MS : 0;
    struct input input = workload_input(workload);
    struct run run;
    if (!executor_run(choose_executor(target, options), request, &input, 1, &run, error))
        return false;
    if (is_session && !show_dialogue(workload, run.dialogue, options->pcap, error))
        return false;
    if (run.heap_fault)
        heap_text_print(stderr, run.heap_fault, target->program.path);
    if (wants_heap_check(options) && !run.heap_checked && run.outcome != OUTCOME_LOST)
        log_note(&workload->log, NO_ALLOCATOR_MESSAGE);
    return pass_on_outcome(workload, &run, ending, error);
}

static bool check(const struct options *options, struct error *error)
{
    if (options->pcap && file_is_same(options->pcap, options->input))
        return fail(error, "--pcap names the input; choose another file");
    if (options->thread_schedule.given && wants_heap_check(options))
        return fail(error,
                    "the heap checker cannot follow a schedule; drop --schedule or --heap-check");
    const char *rival = wants_heap_check(options)        ? "--heap-check"
                        : options->thread_schedule.given ? "--schedule"
                        : options->trace                 ? "--trace"
                                                         : NULL;
    return !options->native || !rival ||
           fail(error, "--native runs the target untouched, and %s does not; drop one", rival);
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
        (options->native && !file_can_be_read_again(options->input)) ||
        (options->extension && !path_has_extension(options->input, options->extension));
    if (!workload.config.schedule && !wants_heap_check(options) && !options->native)
        workload.config.schedule = name_schedule(options->input);
    // A schedule counts accesses to memory, so all must be as it was in the campaign.
    workload.config.hides_alias |= workload.config.schedule != 0;
    workload.config.environment.keeps_panics = !workload.config.schedule;
    bool ok = workload_load_file(&workload, options->input, error) &&
              (has_sidecars ? workload_start_on_file : workload_start)(&workload, 0, error) &&
              run_once(&workload, options, ending, error);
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
        "With --heap-check all, a misuse of the heap is reported and ends the run by SIGABRT.\n"
        "For a server or a client, the dialogue follows: > to the target, < from it.\n",
    .examples = "  truzz-pt run -i /bin/true -- readelf -h @@\n"
                "  truzz-pt run -i photo.jpg -- djpeg > photo.ppm\n"
                "  truzz-pt run --heap-check all -i suspect.o -- readelf -a @@\n"
                "  truzz-pt run --native --pcap crash.pcap -i crash -- mosquitto\n",
    .groups = OPTIONS_INPUT | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING |
              OPTIONS_SCHEDULE | OPTIONS_RUN,
    .needs_input = true,
    .check = check,
    .run = run,
};
