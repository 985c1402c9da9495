#include "audit/triage/inquest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "exec/process/process.h"
#include "exec/runs.h"
#include "target/target.h"

enum {
    WAIT_SLICE_MS = 5,    // between looks at the clock, the stop flag and the target's stderr
    PIPE_BYTES = 1 << 20, // of stderr that may gather meanwhile
    TAIL_BYTES = 8192,    // of stderr that are kept: more than follows a sanitizer's summary
};

_Static_assert((int)WITNESS_FD == (int)PROCESS_SHARED_FD,
               "the witness looks where the file is put");

extern const char witness_library[], witness_library_end[], witness_loader[], witness_loader_end[];

// What one run needs.
struct hearing {
    const struct harness *harness;
    int file; // the witness, then the testimony
    int input, errors[2];
    struct testimony *testimony;
    char tail[TAIL_BYTES];
    size_t tail_size;
};

static bool is_static(const struct harness *harness)
{
    return !harness->target->interpreter;
}

static bool hearing_open(struct hearing *hearing, const struct harness *harness,
                         struct error *error)
{
    const struct scratch *scratch = harness->scratch;
    const char *start = is_static(harness) ? witness_loader : witness_library;
    const char *end = is_static(harness) ? witness_loader_end : witness_library_end;
    *hearing = (struct hearing){
        .harness = harness,
        .file = memfd_create("truzz-pt-witness", MFD_CLOEXEC | MFD_ALLOW_SEALING),
        .input = scratch->uses_stdin ? open(scratch->input_path, O_RDONLY | O_CLOEXEC) : -1,
        .errors = {-1, -1},
        .testimony = MAP_FAILED,
    };
    // Unsealed, the target could shorten the file under our mapping.
    if (hearing->file >= 0 && file_write_all(hearing->file, start, (size_t)(end - start)) &&
        ftruncate(hearing->file, TESTIMONY_OFFSET + sizeof(struct testimony)) == 0 &&
        fcntl(hearing->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
        pipe2(hearing->errors, O_CLOEXEC) == 0 && (hearing->input >= 0 || !scratch->uses_stdin))
        hearing->testimony = mmap(NULL, sizeof(struct testimony), PROT_READ | PROT_WRITE,
                                  MAP_SHARED, hearing->file, TESTIMONY_OFFSET);
    if (hearing->testimony == MAP_FAILED)
        return fail(error, "cannot prepare a native run: %s; check `ulimit -a`", strerror(errno));

    fcntl(hearing->errors[0], F_SETFL, O_NONBLOCK);
    fcntl(hearing->errors[0], F_SETPIPE_SZ, PIPE_BYTES);
    snprintf(hearing->testimony->program, sizeof hearing->testimony->program, "%s",
             harness->target->path);
    return true;
}

static void hearing_close(const struct hearing *hearing)
{
    const int fds[] = {hearing->file, hearing->input, hearing->errors[0], hearing->errors[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    if (hearing->testimony != MAP_FAILED)
        munmap(hearing->testimony, sizeof *hearing->testimony);
}

static const char *value_in(char *const *environment, const char *name)
{
    for (; *environment; environment++)
        if (strncmp(*environment, name, strlen(name)) == 0)
            return *environment + strlen(name);
    return "";
}

// A copy of the list that preloads the witness, which a sanitizer must be told to put up with. The
// caller frees it and its first two items.
static char **with_witness(char *const *environment)
{
    static const char preload[] = "LD_PRELOAD=", sanitizer[] = "ASAN_OPTIONS=";
    size_t count = 0;
    while (environment[count])
        count++;
    char **copy = allocate(count + 3, sizeof *copy), **next = copy;
    *next++ =
        format_string("%s%s:/proc/self/fd/%d", preload, value_in(environment, preload), WITNESS_FD);
    *next++ =
        format_string("%s%s:verify_asan_link_order=0", sanitizer, value_in(environment, sanitizer));
    for (size_t i = 0; i < count; i++)
        if (strncmp(environment[i], preload, strlen(preload)) != 0 &&
            strncmp(environment[i], sanitizer, strlen(sanitizer)) != 0)
            *next++ = environment[i];
    return copy;
}

static bool start(const struct hearing *hearing, struct process *process, struct error *error)
{
    const struct harness *harness = hearing->harness;
    struct scratch scratch = *harness->scratch;
    char **environment = with_witness(scratch.environment);
    if (!is_static(harness))
        scratch.environment = environment;
    struct process_options options = {
        .path = is_static(harness) ? NULL : harness->target->path,
        .program_fd = hearing->file,
        .scratch = &scratch,
        .stdio = {hearing->input, -1, hearing->errors[1]},
        .shared_fd = hearing->file,
        .memory_limit_mb = harness->options->memory_limit_mb,
    };
    bool ok = process_open(process, &options, error);
    free(environment[0]);
    free(environment[1]);
    free(environment);
    return ok;
}

static void drain_errors(struct hearing *hearing)
{
    char buffer[1 << 16];
    ssize_t got;
    for (size_t total = 0;
         total <= PIPE_BYTES && (got = read(hearing->errors[0], buffer, sizeof buffer)) > 0;
         total += (size_t)got) {
        size_t fresh = MIN((size_t)got, TAIL_BYTES);
        size_t kept = MIN(hearing->tail_size, TAIL_BYTES - fresh);
        memmove(hearing->tail, hearing->tail + hearing->tail_size - kept, kept);
        memcpy(hearing->tail + kept, buffer + got - fresh, fresh);
        hearing->tail_size = kept + fresh;
    }
}

static struct run await_outcome(struct hearing *hearing, struct process *process)
{
    const struct executor *limits = hearing->harness->native;
    uint64_t deadline = clock_micros() + limits->timeout_ms * 1000ULL;
    while (!executor_must_stop(limits)) {
        int status;
        bool ended = process_wait(process, WAIT_SLICE_MS, &status);
        drain_errors(hearing);
        if (ended && process_flood(process))
            return run_of_flood(process, NULL);
        if (ended && WIFSIGNALED(status))
            return (struct run){.outcome = OUTCOME_CRASH, .code = WTERMSIG(status)};
        if (ended)
            return (struct run){.outcome = OUTCOME_EXIT, .code = WEXITSTATUS(status)};
        if (limits->timeout_ms && clock_micros() > deadline)
            return (struct run){.outcome = OUTCOME_HANG};
    }
    return (struct run){.outcome = OUTCOME_LOST};
}

static void keep_last_words(struct inquest *inquest, const char *tail, size_t end)
{
    static const char heading[] = "\nSUMMARY: AddressSanitizer: ";
    const char *summary = memmem(tail, end, heading, strlen(heading));
    const char *after =
        summary ? memchr(summary + 1, '\n', end - (size_t)(summary + 1 - tail)) : NULL;
    if (after)
        end = (size_t)(after - tail);
    while (end && strchr(" \r\n", tail[end - 1]))
        end--;
    size_t start = end;
    while (start && tail[start - 1] != '\n' && tail[start - 1])
        start--;
    snprintf(inquest->last_words, sizeof inquest->last_words, "%.*s", (int)(end - start),
             tail + start);
}

// The target is gone by now, so what is checked here stays as it is.
static void take_testimony(struct inquest *inquest, struct hearing *hearing)
{
    struct testimony *testimony = hearing->testimony;
    if ((testimony->state != TESTIMONY_HANDLED && testimony->state != TESTIMONY_FATAL) ||
        testimony->code_size > sizeof testimony->code_bytes ||
        testimony->stack_size > sizeof testimony->stack ||
        testimony->maps_size > sizeof testimony->maps || testimony->signal <= 0 ||
        testimony->signal >= NSIG)
        return;
    inquest->testimony = testimony;
    inquest->was_handled = testimony->state == TESTIMONY_HANDLED;
    hearing->testimony = MAP_FAILED;
}

static bool hear(struct inquest *inquest, const struct harness *harness, struct input input,
                 bool pin_handlers, struct error *error)
{
    if (!scratch_put_input(harness->scratch, input, error))
        return false;
    struct hearing hearing;
    struct process process;
    bool ok = hearing_open(&hearing, harness, error);
    if (ok)
        hearing.testimony->pin_handlers = pin_handlers;
    ok = ok && start(&hearing, &process, error);
    if (ok) {
        inquest->run = await_outcome(&hearing, &process);
        process_close(&process);
        keep_last_words(inquest, hearing.tail, hearing.tail_size);
        take_testimony(inquest, &hearing);
    }
    hearing_close(&hearing);
    return ok && scratch_sweep(harness->scratch, error);
}

// A target can replace our handlers behind the witness's back, and a static one always does so. Its
// handler may then end it by the same signal, by an abort or by an exit.
static bool may_hide_fault(const struct inquest *inquest, const struct harness *harness)
{
    const struct run *run = &inquest->run;
    if (inquest->testimony)
        return is_static(harness) && inquest->testimony->signal == SIGABRT;
    return run->outcome == OUTCOME_CRASH ||
           (is_static(harness) && run->outcome == OUTCOME_EXIT && run->code != 0);
}

// The second run pins our handlers, at the price of stopping at a fault that the target gets over.
bool inquest_open(struct inquest *inquest, const struct harness *harness, struct input input,
                  struct error *error)
{
    struct inquest second = {0};
    *inquest = (struct inquest){0};
    bool ok = hear(inquest, harness, input, false, error) &&
              (!may_hide_fault(inquest, harness) || hear(&second, harness, input, true, error));
    if (second.testimony &&
        (!inquest->testimony || inquest->testimony->signal != second.testimony->signal)) {
        inquest_close(inquest);
        inquest->testimony = second.testimony;
        inquest->was_handled = true;
    } else {
        inquest_close(&second);
    }
    return ok;
}

void inquest_close(struct inquest *inquest)
{
    if (inquest->testimony)
        munmap(inquest->testimony, sizeof *inquest->testimony);
    inquest->testimony = NULL;
}
