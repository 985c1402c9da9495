#include "cli/command_setup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/environment.h"
#include "base/file.h"
#include "cli/stop.h"
#include "exec/crash_text.h"
#include "exec/input/mode.h"

void command_setup_open(struct command_setup *setup, const struct options *options)
{
    *setup = (struct command_setup){.typed_timeout_ms = options->timeout.ms};
    setup->config = (struct target_config){
        .command = options->target,
        .trace = options->trace,
        .decoder = (enum decoder_kind)options->decoder,
        .quirks = {(uint32_t)options->soft_interrupts.value,
                   (uint32_t)options->soft_overflows.value, options->soft_long_tnt,
                   options->random_seed.value},
        .reset = (enum reset_mode)options->reset,
        .modules = {.trace = options->modules.items, .skip = options->skipped_modules.items},
        .memory_limit_mb = options->memory_mb.value,
        .sandbox = {.off = options->no_sandbox,
                    .allow_network = options->allow_network,
                    .any_memory = options->memory_mb.given,
                    .writable = options->writable.items},
        .extension = options->extension,
        .extension_is_fixed = options->extension != NULL,
        .sidecars = options->sidecars,
        .input_file = options->input_file,
        .crash_exits = options->crash_exits,
        .trusts_afl_build = environment_flag("AFL_SKIP_BIN_CHECK"),
        .fixed_clocks = true,
        .stop = stop_flag(),
        .show_output = environment_flag("AFL_DEBUG_CHILD"),
    };
}

void command_setup_close(struct command_setup *setup)
{

    target_close(&setup->target);
    seeds_close(&setup->inputs);
}

bool command_setup_load_file(struct command_setup *setup, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return fail(error, "%s is a folder; give this command one file", path);
    struct seed_limits limits = {.max_size = INPUT_MAX_SIZE, .allow_empty = true};
    return seeds_load_file(&setup->inputs, path, limits, error);
}

const char *command_setup_find_input(const struct command_setup *setup, const char *path)
{
    for (size_t i = 0; path && i < setup->inputs.count; i++)
        if (file_is_same(path, setup->inputs.items[i].path))
            return setup->inputs.items[i].path;
    return NULL;
}

void command_setup_use_plain_messages(void)
{
    setenv("LC_MESSAGES", "C", false);
}

// As in AFL++, a negative status stands for its low byte.
static bool obey_crash_exitcode(struct exit_set *exits, struct error *error)
{
    long status = LONG_MIN;
    if (!environment_number("AFL_CRASH_EXITCODE", INT8_MIN, UINT8_MAX, &status, error))
        return false;
    if (status != LONG_MIN)
        exits->given = exits->has[(uint8_t)status] = true;
    return true;
}

bool command_setup_start(struct command_setup *setup, uint32_t timeout_ms, struct error *error)
{
    const char *input = command_setup_find_input(setup, setup->config.input_file);
    if (input)
        return fail(error, "-f would overwrite the input %s; give -i a copy of it", input);
    if (setup->typed_timeout_ms)
        timeout_ms = setup->typed_timeout_ms;
    if (!setup->config.extension)
        setup->config.extension = seeds_extension(&setup->inputs);
    if (!obey_crash_exitcode(&setup->config.crash_exits, error) ||
        !target_open(&setup->target, &setup->config, &setup->log, error))
        return false;

    setup->target.request.timeout_ms = timeout_ms;

    return true;
}

struct input command_setup_input(const struct command_setup *setup)
{
    return (struct input){setup->inputs.items[0].data, setup->inputs.items[0].size};
}

bool command_setup_start_on_file(struct command_setup *setup, uint32_t timeout_ms,
                                 struct error *error)
{
    uint32_t context;
    return command_setup_start(setup, timeout_ms, error) &&
           contexts_of_file(&setup->target, setup->inputs.items[0].path, command_setup_input(setup),
                            &context, error) &&
           contexts_select(&setup->target, context, error);
}

bool command_setup_read(struct command_setup *setup, size_t index, struct input *input,
                        struct error *error)
{
    *input =
        (struct input){seeds_read(&setup->inputs, index, error), setup->inputs.items[index].size};
    return input->data;
}

_Static_assert((int)SEEDS_HELD > BATCH_MAX_INPUTS, "a batch's inputs stay valid");

bool command_setup_read_batch(struct command_setup *setup, size_t first, struct input *inputs,
                              size_t *count, struct error *error)
{
    uint32_t batch_context = 0, context;
    for (*count = 0; *count < BATCH_MAX_INPUTS && first + *count < setup->inputs.count; ++*count) {
        const char *path = setup->inputs.items[first + *count].path;
        if (!command_setup_read(setup, first + *count, &inputs[*count], error) ||
            !contexts_of_file(&setup->target, path, inputs[*count], &context, error))
            return false;
        if (*count && context != batch_context)
            break;
        batch_context = context;
    }
    return contexts_select(&setup->target, batch_context, error);
}

bool command_setup_check_skipped(const struct command_setup *setup, struct error *error)
{
    return !setup->inputs.skipped ||
           fail(error,
                "files that could not be run are left out: %zu; make them readable, or move "
                "those over 1 MiB elsewhere",
                setup->inputs.skipped);
}

void command_setup_note_unread(const struct command_setup *setup, const struct run *run)
{
    if (run->read_input)
        return;
    const char *remedy = run->used_socket
                             ? "it uses a socket, so run it in a mode that reads a file or stdin"
                             : setup->target.setup.input->unread_remedy;
    log_note(&setup->log, "%s never read its input; %s", setup->config.command[0], remedy);
}

void command_setup_note_outcome(const struct command_setup *setup, const char *path,
                                const struct run *run)
{
    if (run->outcome == OUTCOME_CRASH)
        log_note(&setup->log, "%s crashes the target with %s", path,
                 crash_text(run->crash, run->code, run->exit_status).text);
    else if (run->outcome == OUTCOME_HANG)
        log_note(&setup->log, "%s hangs the target, which was stopped after %u ms; -t allows more",
                 path, setup->target.request.timeout_ms);
}
