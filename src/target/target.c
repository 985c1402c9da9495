#include "target/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backends/dbt/lazy.h"
#include "backends/native/native.h"
#include "base/clock.h"
#include "base/draft.h"
#include "base/file.h"
#include "base/shell.h"
#include "exec/input/mode.h"
#include "target/back_ends.h"
#include "target/exit_check.h"
#include "target/function.h"
#include "target/socket_search.h"
#include "target/trace_choice.h"

static void close_executor(struct executor *executor)
{
    if (executor)
        executor->close(executor);
}

// Passes on NULL.
static struct executor *checked(const struct target *target, struct executor *executor)
{
    if (executor)
        executor->exit_check = target->exit_check;
    return executor;
}

static bool open_back_end(struct target *target, const struct back_end *back_end,
                          struct error *error)
{
    close_executor(target->executor);
    target->back_end = back_end;
    target->executor = checked(target, back_end->open(&target->setup, error));
    return target->executor;
}

// `why` says why --trace auto prefers the target's back end to the translator; or is NULL.
static bool open_executors(struct target *target, const char *why, struct error *error)
{
    const struct executor_setup *setup = &target->setup;
    const char *name = target->back_end->name;
    target->exit_check = exit_check_open(setup);
    target->native = checked(target, native_open(setup));
    target->cmplog =
        checked(target, lazy_executor_open(setup, CLIENT_BIT(CLIENT_CMPLOG), &target->executor));
    target->checker =
        checked(target, lazy_executor_open(setup, CHECKER_CLIENTS, &target->executor));
    target->scheduled =
        checked(target, lazy_executor_open(setup, CLIENT_BIT(CLIENT_SCHEDULES), &target->executor));
    if (open_back_end(target, target->back_end, error)) {
        if (why && !target->config->input_alias)
            log_note(setup->log, "--trace auto took %s: %s", name, why);
        return true;
    }
    if (!why || request_is_stopped(&target->request))
        return false;
    log_note(setup->log, "--trace auto passes over %s: %s", name, error->message);
    return open_back_end(target, &translate_back_end, error);
}

static bool choose_back_end(struct target *target, const char **why, struct error *error)
{
    const struct target_config *config = target->config;
    struct error cause;
    const char *remedy;
    target->back_end =
        config->trace ? config->trace : back_end_first(config, &target->program, why);
    return !config->trace ||
           back_end_fits(config->trace, config, &target->program, &cause, &remedy) ||
           fail(error, "cannot use --trace %s: %s; %s", config->trace->name, cause.message, remedy);
}

// Unless the back end sees its system calls, the target opens the alias itself.
static const char *usable_alias(const struct target *target)
{
    const char *alias = target->config->input_alias;
    if (!alias || target->config->hides_alias || target->harness)
        return NULL;
    return target->back_end->sees_system_calls || file_can_be_read_again(alias) ? alias : NULL;
}

// Its interpreter has been put in front of it.
static void stamp_script(struct target *target)
{
    size_t typed = words_count(target->config->command), all = words_count(target->program.command);
    char *path = all > typed ? realpath(target->program.command[all - typed], NULL) : NULL;
    if (path && stat(path, &target->script_stamp) == 0)
        target->script = path;
    else
        free(path);
}

static bool open_scratch(struct target *target, struct error *error)
{
    const struct target_config *config = target->config;
    target->setup.input = input_mode_choose(config, &target->program);
    struct scratch_options options = {
        .command = target->program.command,
        .program = target->program.path,
        .extension = config->extension,
        .input_file = config->input_file,
        .input_alias = usable_alias(target),
        .sandbox = config->sandbox,
        .seed = config->scratch_seed,
        .environment = config->environment,
        .adds_argument = target->setup.input->adds_argument,
        .keeps_mark = target->setup.input->route == INPUT_IN_ARGUMENTS,
        .has_driver = target->harness,
    };
    options.sandbox.root = target->program.root;
    options.environment.input_variable = config_input_variable(config);
    if (target->harness) {
        options.environment.preload = harness_preload(target->harness);
        options.start = target->harness->signature->keeps_arguments ? &config->start : NULL;
    }
    return scratch_open(&target->scratch, &options, error);
}

// Only the translator emulates sockets, so it is the fastest for them.
static bool seek_socket(struct target *target, const char **why, struct error *error)
{
    if (!socket_search(&target->setup, target->request.timeout_ms, error))
        return false;
    if (target->setup.endpoint.role && !target->config->trace) {
        target->back_end = &translate_back_end;
        error_set(&target->why_chosen, "it emulates the target's sockets");
        *why = NULL;
    }
    return true;
}

// Not every back end learns of the target's modules.
static bool find_allocators(struct target *target, struct error *error)
{
    const char *const *texts = target->config->allocators;
    if (texts && !target->modules.count &&
        !module_list_add(&target->modules, target->program.path, MODULE_EXECUTABLE, error))
        return false;
    return allocators_find(&target->setup.allocators, texts, &target->modules,
                           basename(target->config->command[0]), error);
}

bool target_open_with_timeout(struct target *target, const struct target_config *config,
                              uint32_t timeout_ms, const struct log *log, struct error *error)
{
    *target = (struct target){
        .request = {timeout_ms, .stop = config->stop, .schedule = config->schedule},
        .clock = clock_micros,
        .config = config,
        .modules.filter = config->modules,
        .setup = {config, &target->program, &target->scratch, NULL, &target->modules,
                  &target->edges, log, .harness = NULL},
    };
    affinity_open(&target->affinity, config->pin);
    const char *why = NULL;
    if (input_mode_check(config, error) &&
        program_open(&target->program, config->command, config->sysroot, error) &&
        choose_back_end(target, &why, error)) {
        stamp_script(target);
        if (function_choose(target, error) && open_scratch(target, error) &&
            contexts_open(target, error) && function_prepare(target, error) &&
            seek_socket(target, &why, error) && open_executors(target, why, error) &&
            find_allocators(target, error))
            return true;
    }
    bool misses_function = target->misses_function;
    target_close(target);
    target->misses_function = misses_function;
    return false;
}

void target_close(struct target *target)
{
    if (!target->config)
        return;
    close_executor(target->executor);
    close_executor(target->native);
    close_executor(target->cmplog);
    close_executor(target->checker);
    close_executor(target->scheduled);
    contexts_close(&target->contexts);
    exit_check_close(target->exit_check);
    scratch_close(&target->scratch);
    affinity_close(&target->affinity);
    harness_close(target->harness);
    program_close(&target->program);
    free(target->script);
    module_list_close(&target->modules);
    edge_table_close(&target->edges);
    *target = (struct target){0};
}

bool target_choose_trace(struct target *target, const struct input *inputs, size_t count,
                         struct error *error)
{
    if (target->config->trace || target->back_end != &translate_back_end ||
        *target->why_chosen.message)
        return true;
    trace_choice_make(target, inputs, count);
    return !target->config->keep_packets || target->back_end->makes_packets ||
           open_back_end(target, &pt_soft_back_end, error);
}

// The reset comes first, so that the translator is timed at its best.
bool target_choose_reset(struct target *target, const struct input *inputs, size_t count,
                         struct error *error)
{
    struct executor *executor = target->executor;
    return (target->config->reset != RESET_AUTO || !executor->choose_reset ||
            executor->choose_reset(executor, target->request, inputs, count, error)) &&
           target_choose_trace(target, inputs, count, error);
}

bool target_may_translate(const struct target *target)
{
    return target->back_end == &translate_back_end ||
           (target->back_end == &pt_back_end && !target->config->trace);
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
    enum file_change worst =
        target->script ? check_file(target->script, &target->script_stamp, why) : FILE_SAME;
    for (size_t i = 0; i < target->modules.count && worst != FILE_OVERWRITTEN; i++) {
        const struct module *module = target->modules.items[i];
        enum file_change change = check_file(module->path, &module->image.stamp, why);
        worst = change > worst ? change : worst;
    }
    return worst;
}

static void describe_modules(const struct target *target, bool traced)
{
    struct draft names;
    FILE *list = draft_open(&names);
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
    char *text = draft_finish(&names);
    log_note(target->setup.log, "%s: %s", traced ? "traced" : "not traced",
             *text ? text : "nothing");
    free(text);
}

static void describe_choice(const struct target *target)
{
    const struct log *log = target->setup.log;
    if (*target->why_chosen.message)
        log_note(log, "--trace auto took %s: %s", target->back_end->name,
                 target->why_chosen.message);
    else if (!target->back_end->sees_system_calls)
        log_note(log, "where runs are short, --trace translate is likely to be faster, since it "
                      "needs no fork for each");
}

void target_describe(const struct target *target)
{
    const struct log *log = target->setup.log;
    function_describe(target);
    if (target->executor->describe) {
        target->executor->describe(target->executor);
    } else {
        log_note(log, "edges come from --trace %s; the target is reset by --reset %s",
                 target->back_end->name, target->executor->reset_name);
        describe_choice(target);
        describe_modules(target, true);
        describe_modules(target, false);
    }
    sandbox_describe(&target->scratch.sandbox, log);
    if (target->config->pin && target->affinity.cpu < 0)
        log_note(log, "every core has a program bound to it, so this one runs unbound, and slower");
}
