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

struct target_parts {
    const struct target_config *options;
    const struct log *log;
    struct program program;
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
static struct executor *checked(const struct target *target, struct executor *executor)
{
    if (executor)
        executor->exit_check = target->parts->exit_check;
    return executor;
}

static void set_reset(struct target *target, bool restore)
{
    translated_set_restore(target->executor, restore);
    target->parts->restores = restore;
    target->reset_name = restore ? "restore" : "fork";
}

static void open_traces(struct target *target, enum trace_origin origin)
{
    const struct target_parts *parts = target->parts;
    trace_edges_open(&target->traces, (struct trace_edges_options){origin, parts->options->decoder,
                                                                   parts->options->keep_packets,
                                                                   &target->edges, parts->log});
}

static struct executor *open_hardware(struct target *target, struct error *error)
{
    struct target_parts *parts = target->parts;
    const struct target_config *options = parts->options;
    struct hardware_options hardware = {
        .target = {parts->program.path, &parts->scratch,
                   .memory_limit_mb = options->memory_limit_mb,
                   .show_output = options->show_output},
        .scratch = &parts->scratch,
        .modules = &target->modules,
        .decoding = &target->traces,
        .source = options->pt_source,
        .load_once = options->load_once,
        .log = parts->log,
        .stop = options->stop,
    };
    open_traces(target, TRACE_FROM_HARDWARE);
    return hardware_open(&hardware, error);
}

static void use_hardware(struct target *target, struct executor *executor)
{
    target->executor = checked(target, executor);
    target->trace_name = "pt";
    target->reset_name = "fork";
    target->parts->uses_hardware = true;
}

static struct translated_options translator_options(struct target *target,
                                                    enum instrument instrument)
{
    struct target_parts *parts = target->parts;
    const struct target_config *options = parts->options;
    return (struct translated_options){
        .target = {parts->program.path, &parts->scratch,
                   options->hides_alias ? NULL : options->input_alias, options->memory_limit_mb,
                   .show_output = options->show_output, .instrument = instrument,
                   .fixed_clocks = options->fixed_clocks},
        .scratch = &parts->scratch,
        .modules = &target->modules,
        .edges = &target->edges,
        .load_once = options->load_once,
        .log = parts->log,
        .stop = options->stop,
    };
}

static struct executor *open_lazy_executor(struct target *target, enum instrument instrument)
{
    struct translated_options translated = translator_options(target, instrument);
    return checked(target, lazy_executor_open(&translated, &target->parts->restores));
}

static bool open_translator(struct target *target, bool makes_packets, struct error *error)
{
    struct target_parts *parts = target->parts;
    const struct target_config *options = parts->options;
    struct translated_options translated = translator_options(target, INSTRUMENT_NONE);
    if (makes_packets) {
        open_traces(target, TRACE_FROM_SOFTWARE);
        translated.target.tracer = parts->tracer =
            soft_tracer_open(&target->traces, options->quirks);
    }
    target->executor = checked(target, translated_open(&translated, error));
    if (!target->executor)
        return false;
    target->trace_name = parts->tracer ? "pt-soft" : "translate";
    set_reset(target, options->reset == RESET_RESTORE);
    return true;
}

static bool open_afl(struct target *target, struct error *error)
{
    struct target_parts *parts = target->parts;
    const struct target_config *options = parts->options;
    const struct module *executable =
        module_list_add(&target->modules, parts->program.path, MODULE_EXECUTABLE, error);
    if (!executable)
        return false;
    struct afl_options afl = {
        .target = {parts->program.path, parts->build, &parts->scratch, options->memory_limit_mb,
                   .show_output = options->show_output},
        .edges = &target->edges,
        .module = executable->index,
        .log = parts->log,
        .stop = options->stop,
    };
    target->executor = checked(target, afl_open(&afl, error));
    if (!target->executor)
        return false;
    target->uses_afl = true;
    target->trace_name = "afl";
    target->reset_name = "fork";
    if (options->trace == TRACE_AUTO && !options->input_alias)
        log_note(parts->log, "--trace auto took afl: the target was built with afl-cc; --trace "
                             "translate gives edges with addresses, and may be faster");
    return true;
}

// Why the options rule out --trace afl, or NULL.
static const char *afl_obstacle(const struct target_config *options)
{
    if (options->keep_packets)
        return "it makes no packets";
    if (options->reset == RESET_RESTORE)
        return "--reset restore needs the translator";
    if (options->modules.trace || options->modules.skip)
        return "its map does not tell modules apart, as --module and --skip-module need";
    return NULL;
}

static bool wants_afl(const struct target_parts *parts)
{
    const struct target_config *options = parts->options;
    if (options->trace != TRACE_AUTO)
        return options->trace == TRACE_AFL;
    // `run` wants the exit status and the buffered output, and a persistent child gives neither.
    if (options->input_alias && parts->build.persistent)
        return false;
    return parts->build.instrumented && !afl_obstacle(options);
}

static bool inspect_build(struct target_parts *parts, struct error *error)
{
    const struct target_config *options = parts->options;
    parts->build = afl_build_inspect(parts->program.path);
    if (options->trace != TRACE_AFL)
        return true;
    if (afl_obstacle(options))
        return fail(error, "cannot use --trace afl: %s; use --trace translate",
                    afl_obstacle(options));
    return parts->build.instrumented || options->trusts_afl_build ||
           fail(error,
                "cannot use --trace afl: %s was not built with afl-cc; leave the option out to "
                "trace it as it is, or build it with CC=afl-clang-fast",
                parts->program.path);
}

static bool open_executors(struct target *target, struct error *error)
{
    struct target_parts *parts = target->parts;
    const struct target_config *options = parts->options;
    parts->exit_check = exit_check_open(target);
    target->native = checked(
        target, native_open(parts->program.path, &parts->scratch, options->memory_limit_mb));
    target->cmplog = open_lazy_executor(target, INSTRUMENT_OPERANDS);
    target->checker = open_lazy_executor(target, INSTRUMENT_HEAP);
    if (wants_afl(parts)) {
        if (open_afl(target, error))
            return true;
        if (options->trace == TRACE_AFL || target->uses_afl || (options->stop && *options->stop))
            return false;
        log_note(parts->log, "--trace auto passes over afl: %s", error->message);
    }
    if (options->trace != TRACE_PT)
        return open_translator(target, options->trace == TRACE_PT_SOFT, error);
    use_hardware(target, open_hardware(target, error));
    return target->executor;
}

static bool can_use_hardware(const struct target_config *options, struct error *cause)
{
    if (options->reset == RESET_RESTORE)
        return fail(cause, "--reset restore needs to see every system call, which only the "
                           "translator does");
    return pt_source_usable(options->pt_source, cause);
}

// A native run opens the alias itself, and a pipe has nothing left by then.
static const char *usable_alias(const struct target_parts *parts)
{
    const struct target_config *options = parts->options;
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
static void stamp_script(struct target_parts *parts)
{
    size_t typed = 0, all = 0;
    while (parts->options->command[typed])
        typed++;
    while (parts->program.command[all])
        all++;
    char *path = all > typed ? realpath(parts->program.command[all - typed], NULL) : NULL;
    if (path && stat(path, &parts->script_stamp) == 0)
        parts->script = path;
    else
        free(path);
}

bool target_open(struct target *target, const struct target_config *options, const struct log *log,
                 struct error *error)
{
    struct error cause;
    *target = (struct target){0};
    if (options->trace == TRACE_PT && !can_use_hardware(options, &cause))
        return fail(error,
                    "cannot use --trace pt: %s; use --trace translate, which finds the same edges, "
                    "or see `truzz-pt doctor`",
                    cause.message);

    struct target_parts *parts = allocate(1, sizeof *parts);
    *parts = (struct target_parts){.options = options, .log = log};
    *target = (struct target){.modules.filter = options->modules, .parts = parts};
    affinity_open(&parts->affinity, options->pin);
    target->cpu = parts->affinity.cpu;
    target->options = options;
    target->program = &parts->program;
    target->scratch = &parts->scratch;

    if (program_open(&parts->program, options->command, error) && inspect_build(parts, error)) {
        stamp_script(parts);
        struct scratch_options scratch = {parts->program.command, options->extension,
                                          options->input_file,    usable_alias(parts),
                                          options->sandbox,       options->scratch_seed,
                                          options->environment,   parts->build.has_driver};
        if (scratch_open(&parts->scratch, &scratch, error) && contexts_open(target, error) &&
            open_executors(target, error))
            return true;
    }
    target_close(target);
    return false;
}

static void close_executor(struct executor *executor)
{
    if (executor)
        executor->close(executor);
}

void target_close(struct target *target)
{
    struct target_parts *parts = target->parts;
    if (!parts)
        return;
    close_executor(target->executor);
    close_executor(target->native);
    close_executor(target->cmplog);
    close_executor(target->checker);
    contexts_close(&target->contexts);
    exit_check_close(parts->exit_check);
    scratch_close(&parts->scratch);
    affinity_close(&parts->affinity);
    program_close(&parts->program);
    free(parts->script);
    soft_tracer_close(parts->tracer);
    trace_edges_close(&target->traces);
    module_list_close(&target->modules);
    edge_table_close(&target->edges);
    free(parts);
    *target = (struct target){0};
}

// Whatever goes wrong with Intel PT here only keeps the translator in its place.
static void try_hardware(struct target *target, const struct input *inputs, size_t count)
{
    struct error *why = &target->parts->why_chosen, cause;
    if (!can_use_hardware(target->parts->options, &cause)) {
        error_set(why, "%s", cause.message);
        return;
    }
    struct executor *translated = target->executor, *hardware = open_hardware(target, &cause);
    struct agreement agreement;
    if (hardware) {
        hardware->timeout_ms = translated->timeout_ms;
        hardware->stop = translated->stop;
    }
    if (hardware && trace_check((struct back_end){translated, &target->edges},
                                (struct back_end){hardware, &target->edges}, inputs, count,
                                &agreement, &cause)) {
        error_set(why, "it finds the same edges as translate on %zu of the inputs",
                  agreement.inputs);
        translated->close(translated);
        use_hardware(target, hardware);
        return;
    }
    error_set(why, "pt failed its check on this target: %s", cause.message);
    close_executor(hardware);
    trace_edges_close(&target->traces);
    target->traces = (struct trace_edges){0};
}

bool target_choose_trace(struct target *target, const struct input *inputs, size_t count,
                         struct error *error)
{
    const struct target_parts *parts = target->parts;
    if (parts->options->trace != TRACE_AUTO || target->uses_afl || *parts->why_chosen.message)
        return true;
    try_hardware(target, inputs, count);
    if (parts->uses_hardware || !parts->options->keep_packets)
        return true;

    struct executor limits = *target->executor;
    target->executor->close(target->executor);
    if (!open_translator(target, true, error))
        return false;
    target->executor->timeout_ms = limits.timeout_ms;
    target->executor->stop = limits.stop;
    return true;
}

bool target_choose_reset(struct target *target, const struct input *inputs, size_t count,
                         struct error *error)
{
    const struct target_parts *parts = target->parts;
    enum reset_verdict verdict;
    if (!target_choose_trace(target, inputs, count, error))
        return false;
    if (parts->options->reset != RESET_AUTO || parts->uses_hardware)
        return true;
    if (target->uses_afl) {
        afl_keep_children(target->executor);
        target->reset_name = parts->build.persistent ? "persistent" : "fork";
        return true;
    }
    if (!reset_check(target->executor, inputs, count, &verdict, error))
        return false;

    if (verdict == RESTORE_DIFFERS)
        log_note(parts->log,
                 "restoring in place and forking disagree on the seeds, so falling back "
                 "to --reset fork, which is slower");
    if (verdict == RESTORE_NEVER_POSSIBLE)
        log_note(parts->log,
                 "every run does something that restoring cannot undo (threads, child "
                 "processes, timers, sockets or vast mappings), so falling back to --reset fork");
    set_reset(target, verdict == RESTORE_AGREES);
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

enum file_change target_check_files(const struct target *target, struct error *why)
{
    const struct target_parts *parts = target->parts;
    enum file_change worst =
        parts->script ? check_file(parts->script, &parts->script_stamp, why) : FILE_SAME;
    for (size_t i = 0; i < target->modules.count && worst != FILE_OVERWRITTEN; i++) {
        const struct module *module = target->modules.items[i];
        enum file_change change = check_file(module->path, &module->image.stamp, why);
        worst = change > worst ? change : worst;
    }
    return worst;
}

static void describe_modules(const struct target *target, bool traced)
{
    char *text = NULL;
    size_t size = 0;
    FILE *list = open_memstream(&text, &size);
    if (!list)
        return;
    const char *separator = "";
    for (size_t i = 0; i < target->modules.count; i++) {
        const struct module *module = target->modules.items[i];
        if (module->traced != traced)
            continue;
        fprintf(list, "%s%s", separator, module->name);
        if (!traced)
            fprintf(list, " (%s)", module->why_not);
        separator = ", ";
    }
    fclose(list);
    log_note(target->parts->log, "%s: %s", traced ? "traced" : "not traced",
             size ? text : "nothing");
    free(text);
}

static void describe_choice(const struct target *target)
{
    const struct target_parts *parts = target->parts;
    if (*parts->why_chosen.message)
        log_note(parts->log, "--trace auto took %s: %s", target->trace_name,
                 parts->why_chosen.message);
    if (parts->uses_hardware)
        log_note(parts->log, "where runs are short, --trace translate is likely to be faster, "
                             "since it needs no fork for each");
    else if (*parts->why_chosen.message)
        log_note(parts->log, "--trace pt, where it works, can be faster only for long runs");
}

void target_describe(const struct target *target)
{
    const struct log *log = target->parts->log;
    if (target->uses_afl) {
        afl_describe(target->executor);
    } else {
        log_note(log, "edges come from --trace %s; the target is reset by --reset %s",
                 target->trace_name, target->reset_name);
        describe_choice(target);
        describe_modules(target, true);
        describe_modules(target, false);
    }
    sandbox_describe(&target->parts->scratch.sandbox, log);
    if (target->parts->options->pin && target->cpu < 0)
        log_note(log, "every core has a program bound to it, so this one runs unbound, and slower");
}
