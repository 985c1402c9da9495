#include "target/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "exec/afl/afl.h"
#include "exec/dbt/lazy.h"
#include "exec/dbt/reset_check.h"
#include "exec/dbt/translated.h"
#include "exec/native/native.h"
#include "exec/pt/hardware.h"
#include "exec/pt/soft_tracer.h"
#include "exec/pt/trace_check.h"
#include "model/program.h"
#include "sandbox/affinity.h"
#include "target/exit_check.h"

struct harness_parts {
    const struct harness_options *options;
    const struct log *log;
    struct target target;
    struct afl_build build;
    char *script; // the wrapper, if the target is one
    struct stat script_stamp;
    struct scratch scratch;
    struct affinity affinity;
    struct exit_check *exit_check;
    struct soft_tracer *tracer; // or NULL
    bool uses_hardware;
    bool restores;
    struct error why_chosen; // what TRACE_AUTO went by; empty until then
};

// Passes on NULL.
static struct executor *checked(const struct harness *harness, struct executor *executor)
{
    if (executor)
        executor->exit_check = harness->parts->exit_check;
    return executor;
}

static void set_reset(struct harness *harness, bool restore)
{
    translated_set_restore(harness->executor, restore);
    harness->parts->restores = restore;
    harness->reset_name = restore ? "restore" : "fork";
}

static void open_traces(struct harness *harness, enum trace_origin origin)
{
    const struct harness_parts *parts = harness->parts;
    trace_edges_open(&harness->traces, (struct trace_edges_options){origin, parts->options->decoder,
                                                                    parts->options->keep_packets,
                                                                    &harness->edges, parts->log});
}

static struct executor *open_hardware(struct harness *harness, struct error *error)
{
    struct harness_parts *parts = harness->parts;
    const struct harness_options *options = parts->options;
    struct hardware_options hardware = {
        .target = {parts->target.path, &parts->scratch, .memory_limit_mb = options->memory_limit_mb,
                   .show_output = options->show_output},
        .scratch = &parts->scratch,
        .modules = &harness->modules,
        .decoding = &harness->traces,
        .source = options->pt_source,
        .load_once = options->load_once,
        .log = parts->log,
        .stop = options->stop,
    };
    open_traces(harness, TRACE_FROM_HARDWARE);
    return hardware_open(&hardware, error);
}

static void use_hardware(struct harness *harness, struct executor *executor)
{
    harness->executor = checked(harness, executor);
    harness->trace_name = "pt";
    harness->reset_name = "fork";
    harness->parts->uses_hardware = true;
}

static struct translated_options translator_options(struct harness *harness,
                                                    enum instrument instrument)
{
    struct harness_parts *parts = harness->parts;
    const struct harness_options *options = parts->options;
    return (struct translated_options){
        .target = {parts->target.path, &parts->scratch,
                   options->hides_alias ? NULL : options->input_alias, options->memory_limit_mb,
                   .show_output = options->show_output, .instrument = instrument,
                   .fixed_clocks = options->fixed_clocks},
        .scratch = &parts->scratch,
        .modules = &harness->modules,
        .edges = &harness->edges,
        .load_once = options->load_once,
        .log = parts->log,
        .stop = options->stop,
    };
}

static struct executor *open_standby(struct harness *harness, enum instrument instrument)
{
    struct translated_options translated = translator_options(harness, instrument);
    return checked(harness, standby_open(&translated, &harness->parts->restores));
}

static bool open_translator(struct harness *harness, bool makes_packets, struct error *error)
{
    struct harness_parts *parts = harness->parts;
    const struct harness_options *options = parts->options;
    struct translated_options translated = translator_options(harness, INSTRUMENT_NONE);
    if (makes_packets) {
        open_traces(harness, TRACE_FROM_SOFTWARE);
        translated.target.tracer = parts->tracer =
            soft_tracer_open(&harness->traces, options->quirks);
    }
    harness->executor = checked(harness, translated_open(&translated, error));
    if (!harness->executor)
        return false;
    harness->trace_name = parts->tracer ? "pt-soft" : "translate";
    set_reset(harness, options->reset == RESET_RESTORE);
    return true;
}

static bool open_afl(struct harness *harness, struct error *error)
{
    struct harness_parts *parts = harness->parts;
    const struct harness_options *options = parts->options;
    const struct module *executable =
        module_list_add(&harness->modules, parts->target.path, MODULE_EXECUTABLE, error);
    if (!executable)
        return false;
    struct afl_options afl = {
        .target = {parts->target.path, parts->build, &parts->scratch, options->memory_limit_mb,
                   .show_output = options->show_output},
        .edges = &harness->edges,
        .module = executable->index,
        .log = parts->log,
        .stop = options->stop,
    };
    harness->executor = checked(harness, afl_open(&afl, error));
    if (!harness->executor)
        return false;
    harness->uses_afl = true;
    harness->trace_name = "afl";
    harness->reset_name = "fork";
    if (options->trace == TRACE_AUTO && !options->input_alias)
        log_note(parts->log, "--trace auto took afl: the target was built with afl-cc; --trace "
                             "translate gives edges with addresses, and may be faster");
    return true;
}

// Why the options rule out --trace afl, or NULL.
static const char *afl_obstacle(const struct harness_options *options)
{
    if (options->keep_packets)
        return "it makes no packets";
    if (options->reset == RESET_RESTORE)
        return "--reset restore needs the translator";
    if (options->modules.trace || options->modules.skip)
        return "its map does not tell modules apart, as --module and --skip-module need";
    return NULL;
}

static bool wants_afl(const struct harness_parts *parts)
{
    const struct harness_options *options = parts->options;
    if (options->trace != TRACE_AUTO)
        return options->trace == TRACE_AFL;
    // `run` wants the exit status and the buffered output, and a persistent child gives neither.
    if (options->input_alias && parts->build.persistent)
        return false;
    return parts->build.instrumented && !afl_obstacle(options);
}

static bool inspect_build(struct harness_parts *parts, struct error *error)
{
    const struct harness_options *options = parts->options;
    parts->build = afl_build_inspect(parts->target.path);
    if (options->trace != TRACE_AFL)
        return true;
    if (afl_obstacle(options))
        return fail(error, "cannot use --trace afl: %s; use --trace translate",
                    afl_obstacle(options));
    return parts->build.instrumented || options->trusts_afl_build ||
           fail(error,
                "cannot use --trace afl: %s was not built with afl-cc; leave the option out to "
                "trace it as it is, or build it with CC=afl-clang-fast",
                parts->target.path);
}

static bool open_executors(struct harness *harness, struct error *error)
{
    struct harness_parts *parts = harness->parts;
    const struct harness_options *options = parts->options;
    parts->exit_check = exit_check_open(harness);
    harness->native = checked(
        harness, native_open(parts->target.path, &parts->scratch, options->memory_limit_mb));
    harness->spy = open_standby(harness, INSTRUMENT_OPERANDS);
    harness->checker = open_standby(harness, INSTRUMENT_HEAP);
    if (wants_afl(parts)) {
        if (open_afl(harness, error))
            return true;
        if (options->trace == TRACE_AFL || harness->uses_afl || (options->stop && *options->stop))
            return false;
        log_note(parts->log, "--trace auto passes over afl: %s", error->message);
    }
    if (options->trace != TRACE_PT)
        return open_translator(harness, options->trace == TRACE_PT_SOFT, error);
    use_hardware(harness, open_hardware(harness, error));
    return harness->executor;
}

static bool can_use_hardware(const struct harness_options *options, struct error *cause)
{
    if (options->reset == RESET_RESTORE)
        return fail(cause, "--reset restore needs to see every system call, which only the "
                           "translator does");
    return pt_source_usable(options->pt_source, cause);
}

// A native run opens the alias itself, and a pipe has nothing left by then.
static const char *usable_alias(const struct harness_parts *parts)
{
    const struct harness_options *options = parts->options;
    struct stat status;
    if (options->hides_alias)
        return NULL;
    if ((options->trace == TRACE_PT || wants_afl(parts)) && options->input_alias &&
        (stat(options->input_alias, &status) != 0 || !S_ISREG(status.st_mode) ||
         strncmp(options->input_alias, "/dev/", strlen("/dev/")) == 0))
        return NULL;
    return options->input_alias;
}

// Its interpreter has been put in front of it.
static void stamp_script(struct harness_parts *parts)
{
    size_t typed = 0, all = 0;
    while (parts->options->command[typed])
        typed++;
    while (parts->target.command[all])
        all++;
    char *path = all > typed ? realpath(parts->target.command[all - typed], NULL) : NULL;
    if (path && stat(path, &parts->script_stamp) == 0)
        parts->script = path;
    else
        free(path);
}

bool harness_open(struct harness *harness, const struct harness_options *options,
                  const struct log *log, struct error *error)
{
    struct error cause;
    *harness = (struct harness){0};
    if (options->trace == TRACE_PT && !can_use_hardware(options, &cause))
        return fail(error,
                    "cannot use --trace pt: %s; use --trace translate, which finds the same edges, "
                    "or see `truzz-pt doctor`",
                    cause.message);

    struct harness_parts *parts = allocate(1, sizeof *parts);
    *parts = (struct harness_parts){.options = options, .log = log};
    *harness = (struct harness){.modules.filter = options->modules, .parts = parts};
    affinity_open(&parts->affinity, options->pin);
    harness->cpu = parts->affinity.cpu;
    harness->options = options;
    harness->target = &parts->target;
    harness->scratch = &parts->scratch;

    if (target_open(&parts->target, options->command, error) && inspect_build(parts, error)) {
        stamp_script(parts);
        struct scratch_options scratch = {parts->target.command, options->extension,
                                          options->input_file,   usable_alias(parts),
                                          options->sandbox,      options->scratch_seed,
                                          options->environment,  parts->build.has_driver};
        if (scratch_open(&parts->scratch, &scratch, error) && contexts_open(harness, error) &&
            open_executors(harness, error))
            return true;
    }
    harness_close(harness);
    return false;
}

static void close_executor(struct executor *executor)
{
    if (executor)
        executor->close(executor);
}

void harness_close(struct harness *harness)
{
    struct harness_parts *parts = harness->parts;
    if (!parts)
        return;
    close_executor(harness->executor);
    close_executor(harness->native);
    close_executor(harness->spy);
    close_executor(harness->checker);
    contexts_close(&harness->contexts);
    exit_check_close(parts->exit_check);
    scratch_close(&parts->scratch);
    affinity_close(&parts->affinity);
    target_close(&parts->target);
    free(parts->script);
    soft_tracer_close(parts->tracer);
    trace_edges_close(&harness->traces);
    module_list_close(&harness->modules);
    edge_table_close(&harness->edges);
    free(parts);
    *harness = (struct harness){0};
}

// Whatever goes wrong with Intel PT here only keeps the translator in its place.
static void try_hardware(struct harness *harness, const struct input *inputs, size_t count)
{
    struct error *why = &harness->parts->why_chosen, cause;
    if (!can_use_hardware(harness->parts->options, &cause)) {
        error_set(why, "%s", cause.message);
        return;
    }
    struct executor *translated = harness->executor, *hardware = open_hardware(harness, &cause);
    struct agreement agreement;
    if (hardware) {
        hardware->timeout_ms = translated->timeout_ms;
        hardware->stop = translated->stop;
    }
    if (hardware && trace_check((struct back_end){translated, &harness->edges},
                                (struct back_end){hardware, &harness->edges}, inputs, count,
                                &agreement, &cause)) {
        error_set(why, "it finds the same edges as translate on %zu of the inputs",
                  agreement.inputs);
        translated->close(translated);
        use_hardware(harness, hardware);
        return;
    }
    error_set(why, "pt failed its check on this target: %s", cause.message);
    close_executor(hardware);
    trace_edges_close(&harness->traces);
    harness->traces = (struct trace_edges){0};
}

bool harness_choose_trace(struct harness *harness, const struct input *inputs, size_t count,
                          struct error *error)
{
    const struct harness_parts *parts = harness->parts;
    if (parts->options->trace != TRACE_AUTO || harness->uses_afl || *parts->why_chosen.message)
        return true;
    try_hardware(harness, inputs, count);
    if (parts->uses_hardware || !parts->options->keep_packets)
        return true;

    struct executor limits = *harness->executor;
    harness->executor->close(harness->executor);
    if (!open_translator(harness, true, error))
        return false;
    harness->executor->timeout_ms = limits.timeout_ms;
    harness->executor->stop = limits.stop;
    return true;
}

bool harness_choose_reset(struct harness *harness, const struct input *inputs, size_t count,
                          struct error *error)
{
    const struct harness_parts *parts = harness->parts;
    enum reset_verdict verdict;
    if (!harness_choose_trace(harness, inputs, count, error))
        return false;
    if (parts->options->reset != RESET_AUTO || parts->uses_hardware)
        return true;
    if (harness->uses_afl) {
        afl_keep_children(harness->executor);
        harness->reset_name = parts->build.persistent ? "persistent" : "fork";
        return true;
    }
    if (!reset_check(harness->executor, inputs, count, &verdict, error))
        return false;

    if (verdict == RESTORE_DIFFERS)
        log_note(parts->log,
                 "restoring in place and forking disagree on the seeds, so falling back "
                 "to --reset fork, which is slower");
    if (verdict == RESTORE_NEVER_POSSIBLE)
        log_note(parts->log,
                 "every run does something that restoring cannot undo (threads, child "
                 "processes, timers, sockets or vast mappings), so falling back to --reset fork");
    set_reset(harness, verdict == RESTORE_AGREES);
    return true;
}

static enum file_change check_file(const char *path, const struct stat *stamp, struct error *why)
{
    enum file_change change = file_change_since(path, stamp);
    if (change != FILE_SAME)
        error_set(why,
                  "%s was %s while it was being fuzzed; give the same command again to go on "
                  "with the new file, or fuzz a copy that nothing changes",
                  path, change == FILE_REPLACED ? "replaced or removed" : "overwritten");
    return change;
}

enum file_change harness_check_files(const struct harness *harness, struct error *why)
{
    const struct harness_parts *parts = harness->parts;
    enum file_change worst =
        parts->script ? check_file(parts->script, &parts->script_stamp, why) : FILE_SAME;
    for (size_t i = 0; i < harness->modules.count && worst != FILE_OVERWRITTEN; i++) {
        const struct module *module = harness->modules.items[i];
        enum file_change change = check_file(module->path, &module->image.stamp, why);
        worst = change > worst ? change : worst;
    }
    return worst;
}

static void describe_modules(const struct harness *harness, bool traced)
{
    char *text = NULL;
    size_t size = 0;
    FILE *list = open_memstream(&text, &size);
    if (!list)
        return;
    const char *separator = "";
    for (size_t i = 0; i < harness->modules.count; i++) {
        const struct module *module = harness->modules.items[i];
        if (module->traced != traced)
            continue;
        fprintf(list, "%s%s", separator, module->name);
        if (!traced)
            fprintf(list, " (%s)", module->why_not);
        separator = ", ";
    }
    fclose(list);
    log_note(harness->parts->log, "%s: %s", traced ? "traced" : "not traced",
             size ? text : "nothing");
    free(text);
}

static void describe_choice(const struct harness *harness)
{
    const struct harness_parts *parts = harness->parts;
    if (*parts->why_chosen.message)
        log_note(parts->log, "--trace auto took %s: %s", harness->trace_name,
                 parts->why_chosen.message);
    if (parts->uses_hardware)
        log_note(parts->log, "where runs are short, --trace translate is likely to be faster, "
                             "since it needs no fork for each");
    else if (*parts->why_chosen.message)
        log_note(parts->log, "--trace pt, where it works, can be faster only for long runs");
}

void harness_describe(const struct harness *harness)
{
    const struct log *log = harness->parts->log;
    if (harness->uses_afl) {
        afl_describe(harness->executor);
    } else {
        log_note(log, "edges come from --trace %s; the target is reset by --reset %s",
                 harness->trace_name, harness->reset_name);
        describe_choice(harness);
        describe_modules(harness, true);
        describe_modules(harness, false);
    }
    sandbox_describe(&harness->parts->scratch.sandbox, log);
    if (harness->parts->options->pin && harness->cpu < 0)
        log_note(log, "every core has a program bound to it, so this one runs unbound, and slower");
}
