#include "target/function.h"

#include <string.h>

#include "backends/dbt/translated.h"

enum {
    START_LIMIT_MS = 10000 // for the program to reach the function and return from it
};

bool function_choose(struct target *target, struct error *error)
{
    const struct program *program = &target->program;
    const char *function = target->config->function;
    if (!function && program->fuzz_target.test_one_input && target->back_end->takes_driver &&
        !target->config->input_place)
        function = FUZZ_TARGET_FUNCTION;
    if (!function && program->is_library)
        return fail(error,
                    "%s is a shared library without %s; say what to call with --function "
                    "(`truzz-pt functions` lists candidates), or name a program that uses it",
                    program->path, FUZZ_TARGET_FUNCTION);
    if (!function)
        return true;
    if (target->script)
        return fail(error, "%s is a script; with --function, name the program that it starts",
                    target->script);
    target->setup.harness = target->harness = harness_open(&target->program, function, error);
    if (!target->harness)
        return false;
    return !target->config->input_file || !target->harness->signature->keeps_arguments ||
           fail(error, "with _, the program starts on another file than the input, which -f does "
                       "not allow; put @@ in its arguments instead");
}

static bool write_driver(struct target *target, bool only_loads, struct error *error)
{
    bool names_file = false;
    for (char *const *word = target->program.command; *word; word++)
        names_file |= strstr(*word, "@@") != NULL;
    struct harness_options options = {only_loads, target->config->show_output,
                                      target->scratch.start_path, !names_file};
    bool ok = harness_write(target->harness, options, error);
    target->scratch.driver_fd = target->harness->fd;
    return ok;
}

// Starts the target in silence, to list its modules. Given `run`, it also runs on the start input.
static bool probe(struct target *target, struct module_list *modules, struct run *run,
                  struct error *error)
{
    struct target_config config = *target->config;
    struct edge_table edges = {0};
    struct executor_setup setup = target->setup;
    config.show_output = config.keep_packets = false;
    setup.config = &config;
    setup.modules = modules;
    setup.edges = &edges;
    struct executor *executor = translated_open(&setup, CLIENT_BIT(CLIENT_EDGES), error);
    bool ok = executor &&
              (!run || executor_run(executor, (struct request){START_LIMIT_MS, .stop = config.stop},
                                    &config.start, 1, run, error));
    if (executor)
        executor->close(executor);
    edge_table_close(&edges);
    return ok && scratch_sweep(&target->scratch, error);
}

// Most names are the program's own, and then it need not be started.
static bool resolve(struct target *target, struct error *error)
{
    struct harness *harness = target->harness;
    if (harness_resolve(harness, &harness->own_module, error))
        return true;
    struct module_list modules = {0};
    bool ok = harness->form != DRIVER_AS_LOADER &&
              module_list_add(&modules, target->program.path, MODULE_EXECUTABLE, error) &&
              write_driver(target, true, error) && probe(target, &modules, NULL, error) &&
              harness_resolve(harness, &modules, error);
    module_list_close(&modules);
    return ok;
}

static bool check_start(struct target *target, struct error *error)
{
    struct module_list modules = {0};
    struct run run = {0};
    bool ran = probe(target, &modules, &run, error);
    module_list_close(&modules);
    target->misses_function = !request_is_stopped(&target->request) && !(ran && run.read_input);
    return ran && (!target->misses_function ||
                   fail(error,
                        "the program never calls %.200s, or that reads no input; check the "
                        "program's arguments, name a file that gets there with -i or "
                        "--start-input, or take a line from `truzz-pt functions`",
                        target->harness->signature->callees[0]));
}

bool function_prepare(struct target *target, struct error *error)
{
    return !target->harness ||
           (resolve(target, error) && write_driver(target, false, error) &&
            (!target->harness->signature->keeps_arguments || check_start(target, error)));
}

void function_describe(const struct target *target)
{
    const struct log *log = target->setup.log;
    if (target->harness && !target->config->function)
        log_note(log, "calling " FUZZ_TARGET_FUNCTION " with each input");
    if (!target->harness && target->program.has_libfuzzer)
        log_note(log, "the target has libFuzzer in it, which is very slow to start for each input, "
                      "but no harness that can be recognised; name that with --function "
                      "(`truzz-pt functions` lists candidates)");
}
