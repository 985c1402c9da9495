#include "cli/command_setup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/environment.h"
#include "base/file.h"
#include "cli/stop.h"
#include "exec/crash_text.h"

void rig_open(struct rig *rig, const struct options *options)
{
    *rig = (struct rig){.typed_timeout_ms = options->timeout.ms};
    rig->wishes = (struct harness_options){
        .command = options->target,
        .trace = (enum trace_mode)options->trace,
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

void rig_close(struct rig *rig)
{
    if (rig->started)
        harness_close(&rig->harness);
    seeds_close(&rig->inputs);
}

bool rig_load_file(struct rig *rig, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return fail(error, "%s is a folder; give this command one file", path);
    struct seed_limits limits = {.max_size = INPUT_MAX_SIZE, .allow_empty = true};
    return seeds_load_file(&rig->inputs, path, limits, error);
}

const char *rig_find_input(const struct rig *rig, const char *path)
{
    for (size_t i = 0; path && i < rig->inputs.count; i++)
        if (file_is_same(path, rig->inputs.items[i].path))
            return rig->inputs.items[i].path;
    return NULL;
}

void rig_use_plain_messages(void)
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

bool rig_start(struct rig *rig, uint32_t timeout_ms, struct error *error)
{
    const char *input = rig_find_input(rig, rig->wishes.input_file);
    if (input)
        return fail(error, "-f would overwrite the input %s; give -i a copy of it", input);
    if (rig->typed_timeout_ms)
        timeout_ms = rig->typed_timeout_ms;
    if (!rig->wishes.extension)
        rig->wishes.extension = seeds_extension(&rig->inputs);
    if (!obey_crash_exitcode(&rig->wishes.crash_exits, error) ||
        !harness_open(&rig->harness, &rig->wishes, &rig->log, error))
        return false;
    rig->started = true;
    rig->harness.executor->timeout_ms = rig->harness.native->timeout_ms = timeout_ms;
    rig->harness.executor->stop = rig->harness.native->stop = stop_flag();
    return true;
}

struct input rig_input(const struct rig *rig)
{
    return (struct input){rig->inputs.items[0].data, rig->inputs.items[0].size};
}

bool rig_start_on_file(struct rig *rig, uint32_t timeout_ms, struct error *error)
{
    uint32_t context;
    return rig_start(rig, timeout_ms, error) &&
           contexts_of_file(&rig->harness, rig->inputs.items[0].path, rig_input(rig), &context,
                            error) &&
           contexts_select(&rig->harness, context, error);
}

bool rig_read(struct rig *rig, size_t index, struct input *input, struct error *error)
{
    *input = (struct input){seeds_read(&rig->inputs, index, error), rig->inputs.items[index].size};
    return input->data;
}

_Static_assert((int)SEEDS_HELD > BATCH_MAX_INPUTS, "a batch's inputs stay valid");

bool rig_read_batch(struct rig *rig, size_t first, struct input *inputs, size_t *count,
                    struct error *error)
{
    uint32_t batch_context = 0, context;
    for (*count = 0; *count < BATCH_MAX_INPUTS && first + *count < rig->inputs.count; ++*count) {
        const char *path = rig->inputs.items[first + *count].path;
        if (!rig_read(rig, first + *count, &inputs[*count], error) ||
            !contexts_of_file(&rig->harness, path, inputs[*count], &context, error))
            return false;
        if (*count && context != batch_context)
            break;
        batch_context = context;
    }
    return contexts_select(&rig->harness, batch_context, error);
}

bool rig_check_skipped(const struct rig *rig, struct error *error)
{
    return !rig->inputs.skipped ||
           fail(error,
                "files that could not be run are left out: %zu; make them readable, or move "
                "those over 1 MiB elsewhere",
                rig->inputs.skipped);
}

static bool names_input(char *const *command)
{
    while (*++command)
        if (strstr(*command, "@@"))
            return true;
    return false;
}

void rig_note_unread(const struct rig *rig, const struct run *run)
{
    if (run->read_input)
        return;
    const char *remedy = "if it wants a file name, put @@ in its arguments";
    if (run->used_socket)
        remedy = "it uses a socket, so run it in a mode that reads a file or stdin";
    else if (rig->wishes.input_file)
        remedy = "check that -f names the file that it opens";
    else if (names_input(rig->wishes.command))
        remedy = "check its arguments (`truzz-pt run` shows its messages), or drop @@ for stdin";
    log_note(&rig->log, "%s never read its input; %s", rig->wishes.command[0], remedy);
}

void rig_note_outcome(const struct rig *rig, const char *path, const struct run *run)
{
    if (run->outcome == OUTCOME_CRASH)
        log_note(&rig->log, "%s crashes the target with %s", path,
                 crash_text(run->crash, run->code, run->exit_status).text);
    else if (run->outcome == OUTCOME_HANG)
        log_note(&rig->log, "%s hangs the target, which was stopped after %u ms; -t allows more",
                 path, rig->harness.executor->timeout_ms);
}
