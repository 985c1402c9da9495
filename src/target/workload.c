#include "target/workload.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/stop.h"
#include "exec/crash_text.h"
#include "exec/input/mode.h"
#include "exec/session_player.h"
#include "seeds/sessions.h"
#include "target/start_input.h"

void workload_open(struct workload *workload, struct target_config config, uint32_t timeout_ms)
{
    *workload = (struct workload){.config = config, .timeout_ms = timeout_ms};
    workload->config.stop = stop_flag();
}

void workload_close(struct workload *workload)
{
    target_close(&workload->target);
    seeds_close(&workload->start);
    seeds_close(&workload->inputs);
}

bool workload_load_file(struct workload *workload, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return fail(error, "%s is a folder; give this command one file", path);
    struct seed_limits limits = {.max_size = config_input_limit(&workload->config),
                                 .allow_empty = true};
    workload->has_one_input = true;
    return seeds_load_file(&workload->inputs, path, limits, error);
}

// The path of the input that is the same file as `path`, or NULL.
static const char *find_input(const struct workload *workload, const char *path)
{
    for (size_t i = 0; path && i < workload->inputs.count; i++)
        if (file_is_same(path, workload->inputs.items[i].path))
            return workload->inputs.items[i].path;
    return NULL;
}

void workload_use_plain_messages(void)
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

static bool make_sessions(struct workload *workload, struct error *error)
{
    struct seed_list *inputs = &workload->inputs;
    if (!seeds_make_sessions(inputs, &workload->target.setup.endpoint, &workload->log, error))
        return false;
    if (workload->has_one_input && inputs->count > 1)
        log_note(&workload->log, "the capture has %zu connections; using the first, %s",
                 inputs->count, inputs->items[0].path);
    return true;
}

bool workload_start(struct workload *workload, uint32_t timeout_ms, struct error *error)
{
    const char *input = find_input(workload, workload->config.input_file);
    if (input)
        return fail(error, "-f would overwrite the input %s; give -i a copy of it", input);
    if (workload->timeout_ms)
        timeout_ms = workload->timeout_ms;
    if (!workload->config.extension)
        workload->config.extension = seeds_extension(&workload->inputs);
    if (!obey_crash_exitcode(&workload->config.crash_exits, error) ||
        !start_input_open_target(workload, timeout_ms, error))
        return false;
    return !takes_sessions(&workload->target.setup) || make_sessions(workload, error);
}

struct input workload_input(const struct workload *workload)
{
    return (struct input){workload->inputs.items[0].data, workload->inputs.items[0].size};
}

bool workload_start_on_file(struct workload *workload, uint32_t timeout_ms, struct error *error)
{
    uint32_t context;
    return workload_start(workload, timeout_ms, error) &&
           contexts_of_file(&workload->target, workload->inputs.items[0].path,
                            workload_input(workload), &context, error) &&
           contexts_select(&workload->target, context, error);
}

bool workload_read(struct workload *workload, size_t index, struct input *input,
                   struct error *error)
{
    *input = (struct input){seeds_read(&workload->inputs, index, error),
                            workload->inputs.items[index].size};
    return input->data;
}

_Static_assert((int)SEEDS_HELD > BATCH_MAX_INPUTS, "a batch's inputs stay valid");

bool workload_read_batch(struct workload *workload, size_t first, struct input *inputs,
                         size_t *count, struct error *error)
{
    uint32_t batch_context = 0, context;
    size_t bytes = 0;
    for (*count = 0; batch_has_room(*count, bytes) && first + *count < workload->inputs.count;
         ++*count) {
        const char *path = workload->inputs.items[first + *count].path;
        if (!workload_read(workload, first + *count, &inputs[*count], error) ||
            !contexts_of_file(&workload->target, path, inputs[*count], &context, error))
            return false;
        if (*count && context != batch_context)
            break;
        batch_context = context;
        bytes += inputs[*count].size;
    }
    return contexts_select(&workload->target, batch_context, error);
}

bool workload_choose_reset(struct workload *workload, struct error *error)
{
    struct input sample[BATCH_MAX_INPUTS];
    size_t total = workload->inputs.count, wanted = MIN(total, BATCH_MAX_INPUTS), count = 0;
    for (size_t bytes = 0; count < wanted && batch_has_room(count, bytes); count++) {
        if (!workload_read(workload, count * total / wanted, &sample[count], error))
            return false;
        sample[count].size = MIN(sample[count].size, config_input_limit(&workload->config));
        bytes += sample[count].size;
    }
    return target_choose_reset(&workload->target, sample, count, error);
}

bool workload_check_output(const struct workload *workload, const char *path, struct error *error)
{
    const char *input = find_input(workload, path);
    return !input || fail(error, "-o would overwrite the input %s; name another file", input);
}

bool workload_check_skipped(const struct workload *workload, struct error *error)
{
    return !workload->inputs.skipped ||
           fail(error,
                "files that could not be run are left out: %zu; make them readable, or move "
                "those over %u bytes elsewhere",
                workload->inputs.skipped, config_input_limit(&workload->config));
}

static const char *unread_remedy(const struct workload *workload, const struct run *run)
{
    return run->used_socket && !workload->target.setup.endpoint.role
               ? "to send the input to its socket, give it a fixed port, and leave out @@"
               : workload->target.setup.input->unread_remedy;
}

void workload_note_unread(const struct workload *workload, const struct run *run)
{
    if (!run->read_input)
        log_note(&workload->log, "%s never read its input; %s", workload->config.command[0],
                 unread_remedy(workload, run));
}

bool workload_check_run(const struct workload *workload, const struct run *run, struct error *error)
{
    const char *program = workload->config.command[0], *path = workload->inputs.items[0].path;
    if (run->outcome == OUTCOME_LOST)
        return fail(error, "cannot follow %s on %s: %s", program, path,
                    run->why_lost ? run->why_lost : "told to stop");
    if (run->is_deadlock)
        return fail(error, "%s hangs the target in a deadlock; give -i another file", path);
    if (run->outcome == OUTCOME_HANG)
        return fail(error,
                    "%s hangs the target, which was stopped after %u ms; give -i a smaller file, "
                    "or raise -t",
                    path, workload->target.request.timeout_ms);
    return run->read_input ||
           fail(error, "%s never read its input; %s", program, unread_remedy(workload, run));
}

void workload_note_outcome(const struct workload *workload, const char *path, const struct run *run)
{
    if (run->outcome == OUTCOME_CRASH)
        log_note(&workload->log, "%s crashes the target with %s", path,
                 crash_text(run->crash, run->code, run->exit_status).text);
    else if (run->is_deadlock)
        log_note(&workload->log, "%s hangs the target in a deadlock", path);
    else if (run->outcome == OUTCOME_HANG)
        log_note(&workload->log,
                 "%s hangs the target, which was stopped after %u ms; -t allows more", path,
                 workload->target.request.timeout_ms);
}
