// One native run of the target, in its sandbox, with the witness inside it.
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
#include "exec/native/inspection.h"
#include "exec/runs.h"
#include "model/program.h"
#include "sandbox/process.h"

enum {
    WAIT_SLICE_MS = 5,    // between looks at the clock, the stop flag and the target's stderr
    PIPE_BYTES = 1 << 20, // of stderr that may gather meanwhile
    KEPT_BYTES = 1 << 18, // of stderr, at least
    // A target at its time-out goes on if it fills memory fast enough to reach the limit by then.
    FLOOD_PATIENCE_MS = 60000,
    GROWTH_WINDOW_MS = 250, // before the time-out, from which on that speed is measured
    STALL_MS = 1000,        // after which it must have grown again
};

_Static_assert((int)WITNESS_FD == (int)PROCESS_SHARED_FD,
               "the witness looks where the file is put");

extern const char witness_library[], witness_library_end[], witness_loader[], witness_loader_end[],
    witness_malloc[], witness_malloc_end[];

// What one run needs.
struct hearing {
    const struct harness *harness;
    struct inquest_plan plan;
    bool uses_loader;
    int file; // the witness, the testimony, the samples
    int input, errors[2];
    struct testimony *testimony;
    char *kept; // of stderr; twice KEPT_BYTES
    size_t kept_size;
};

// The dynamic loader, as a command, has no loader of its own, but does preload.
static bool is_static(const struct harness *harness)
{
    struct image image;
    struct error ignored;
    if (harness->target->interpreter)
        return false;
    if (!image_open(&image, harness->target->path, &ignored))
        return true;
    bool is_loader = image_is_loader(&image);
    image_close(&image);
    return !is_loader;
}

static bool write_form(int file, off_t offset, const char *start, const char *end)
{
    return lseek(file, offset, SEEK_SET) == offset &&
           file_write_all(file, start, (size_t)(end - start));
}

static bool write_witness(const struct hearing *hearing)
{
    int file = hearing->file;
    if (hearing->uses_loader)
        return write_form(file, 0, witness_loader, witness_loader_end);
    return write_form(file, LOADER_OFFSET, witness_loader, witness_loader_end) &&
           (hearing->plan.watches & WATCH_MEMORY
                ? write_form(file, 0, witness_malloc, witness_malloc_end)
                : write_form(file, 0, witness_library, witness_library_end));
}

static bool hearing_open(struct hearing *hearing, const struct harness *harness,
                         struct inquest_plan plan, struct error *error)
{
    const struct scratch *scratch = harness->scratch;
    size_t size = plan.watches & WATCH_MEMORY ? SAMPLES_OFFSET + sizeof(struct samples)
                                              : TESTIMONY_OFFSET + sizeof(struct testimony);
    *hearing = (struct hearing){
        .harness = harness,
        .plan = plan,
        .uses_loader = is_static(harness),
        .file = memfd_create("truzz-pt-witness", MFD_CLOEXEC | MFD_ALLOW_SEALING),
        .input = scratch->uses_stdin ? open(scratch->input_path, O_RDONLY | O_CLOEXEC) : -1,
        .errors = {-1, -1},
        .testimony = MAP_FAILED,
        .kept = allocate(2, KEPT_BYTES),
    };
    // Unsealed, the target could shorten the file under our mapping.
    if (hearing->file >= 0 && write_witness(hearing) &&
        ftruncate(hearing->file, (off_t)size) == 0 &&
        fcntl(hearing->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
        pipe2(hearing->errors, O_CLOEXEC) == 0 && (hearing->input >= 0 || !scratch->uses_stdin))
        hearing->testimony = mmap(NULL, sizeof(struct testimony), PROT_READ | PROT_WRITE,
                                  MAP_SHARED, hearing->file, TESTIMONY_OFFSET);
    if (hearing->testimony == MAP_FAILED)
        return fail(error, "cannot prepare a native run: %s; check `ulimit -a`", strerror(errno));

    fcntl(hearing->errors[0], F_SETFL, O_NONBLOCK);
    fcntl(hearing->errors[0], F_SETPIPE_SZ, PIPE_BYTES);
    struct testimony *testimony = hearing->testimony;
    snprintf(testimony->program, sizeof testimony->program, "%s", harness->target->path);
    testimony->loader_size = (uint32_t)(witness_loader_end - witness_loader);
    testimony->watches = plan.watches;
    testimony->extra_signal = plan.extra_signal;
    testimony->exit_status = plan.exit_status;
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
    free(hearing->kept);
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
    if (!hearing->uses_loader)
        scratch.environment = environment;
    struct process_options options = {
        .path = hearing->uses_loader ? NULL : harness->target->path,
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

// Under GOTRACEBACK=crash, each frame has this.
static bool holds_traceback(const struct hearing *hearing)
{
    return memmem(hearing->kept, hearing->kept_size, " fp=0x", strlen(" fp=0x")) &&
           memmem(hearing->kept, hearing->kept_size, "\ngoroutine ", strlen("\ngoroutine "));
}

// What counts is the end of the output, but the start of a traceback, however many goroutines
// follow.
static void keep(struct hearing *hearing, const char *bytes, size_t size)
{
    if (hearing->kept_size + size > 2 * KEPT_BYTES) {
        if (holds_traceback(hearing))
            return;
        memmove(hearing->kept, hearing->kept + hearing->kept_size - KEPT_BYTES, KEPT_BYTES);
        hearing->kept_size = KEPT_BYTES;
    }
    for (size_t i = 0; i < size; i++)
        hearing->kept[hearing->kept_size++] = (char)(bytes[i] ? bytes[i] : ' ');
}

static void drain_errors(struct hearing *hearing)
{
    char buffer[KEPT_BYTES / 4];
    ssize_t got;
    for (size_t total = 0;
         total <= PIPE_BYTES && (got = read(hearing->errors[0], buffer, sizeof buffer)) > 0;
         total += (size_t)got)
        keep(hearing, buffer, (size_t)got);
}

// A run's time, and its memory as that runs out.
struct allowance {
    uint64_t started_us, deadline_ms;
    uint64_t first_ms, first_kb, last_kb; // as measured
    bool has_measured, is_extended;
};

static bool is_spent(struct allowance *allowance, const struct sandbox *sandbox)
{
    uint64_t now_ms = (clock_micros() - allowance->started_us) / 1000;
    if (!allowance->has_measured && now_ms + GROWTH_WINDOW_MS >= allowance->deadline_ms) {
        allowance->first_ms = now_ms;
        allowance->first_kb = allowance->last_kb = flood_memory_kb();
        allowance->has_measured = true;
    }
    if (now_ms <= allowance->deadline_ms || now_ms == allowance->first_ms)
        return false;
    uint64_t now_kb = flood_memory_kb();
    if (!flood_limits_memory(sandbox) || now_kb <= allowance->last_kb ||
        now_ms >= FLOOD_PATIENCE_MS)
        return true;
    uint64_t kb_per_ms = (now_kb - allowance->first_kb) / (now_ms - allowance->first_ms);
    if (now_kb + kb_per_ms * (FLOOD_PATIENCE_MS - now_ms) < (uint64_t)MEMORY_LIMIT_MB << 10)
        return true;
    allowance->last_kb = now_kb;
    allowance->deadline_ms = now_ms + STALL_MS;
    allowance->is_extended = true;
    return false;
}

static struct run await_outcome(struct hearing *hearing, struct process *process)
{
    const struct harness *harness = hearing->harness;
    struct allowance allowance = {clock_micros(), .deadline_ms = hearing->plan.timeout_ms};
    while (!executor_must_stop(harness->native)) {
        int status;
        bool ended = process_wait(process, WAIT_SLICE_MS, &status);
        drain_errors(hearing);
        if (ended && process_flood(process))
            return run_of_flood(process, NULL);
        if (ended && WIFSIGNALED(status))
            return (struct run){.outcome = OUTCOME_CRASH, .code = WTERMSIG(status)};
        if (ended && !allowance.is_extended)
            return (struct run){.outcome = OUTCOME_EXIT, .code = WEXITSTATUS(status)};
        if (ended || (hearing->plan.timeout_ms && is_spent(&allowance, &harness->scratch->sandbox)))
            return (struct run){.outcome = OUTCOME_HANG};
    }
    return (struct run){.outcome = OUTCOME_LOST};
}

static bool is_complete(const struct testimony *testimony)
{
    uint32_t state = testimony->state;
    return state >= TESTIMONY_HANDLED && state <= TESTIMONY_EXIT && testimony->signal > 0 &&
           testimony->signal < NSIG;
}

static const struct samples *map_samples(const struct hearing *hearing)
{
    const struct samples *samples =
        mmap(NULL, sizeof *samples, PROT_READ, MAP_SHARED, hearing->file, SAMPLES_OFFSET);
    return samples == MAP_FAILED ? NULL : samples;
}

// The target is gone by now, so what is checked here stays as it is.
static void take_testimony(struct inquest *inquest, struct hearing *hearing)
{
    struct testimony *testimony = hearing->testimony;
    inquest->is_static = testimony->used_loader;
    memcpy(inquest->program, testimony->program, sizeof inquest->program - 1);
    if (testimony->code_size > sizeof testimony->code_bytes ||
        testimony->stack_size > sizeof testimony->stack ||
        testimony->maps_size > sizeof testimony->maps)
        return;
    if (run_is_flood(&inquest->run) && hearing->plan.watches & WATCH_MEMORY)
        inquest->samples = map_samples(hearing);
    if (run_is_flood(&inquest->run) ? !inquest->samples : !is_complete(testimony))
        return;
    inquest->testimony = testimony;
    inquest->was_handled = testimony->state == TESTIMONY_HANDLED;
    hearing->testimony = MAP_FAILED;
}

bool inquest_open_once(struct inquest *inquest, const struct harness *harness, struct input input,
                       struct inquest_plan plan, struct error *error)
{
    *inquest = (struct inquest){.run.outcome = OUTCOME_LOST};
    if (!scratch_put_input(harness->scratch, input, error))
        return false;
    struct hearing hearing;
    struct process process;
    bool ok = hearing_open(&hearing, harness, plan, error) && start(&hearing, &process, error);
    if (ok) {
        inquest->run = await_outcome(&hearing, &process);
        process_close(&process);
        inquest->errors = format_string("%.*s", (int)hearing.kept_size, hearing.kept);
        inquest->has_traceback = holds_traceback(&hearing);
        take_testimony(inquest, &hearing);
    }
    hearing_close(&hearing);
    return ok && scratch_sweep(harness->scratch, error);
}

void inquest_close(struct inquest *inquest)
{
    if (inquest->testimony)
        munmap(inquest->testimony, sizeof *inquest->testimony);
    if (inquest->samples)
        munmap((void *)inquest->samples, sizeof *inquest->samples);
    free(inquest->errors);
    *inquest = (struct inquest){0};
}
