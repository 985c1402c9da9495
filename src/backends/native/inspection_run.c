// One native run of the target, in its sandbox, with the crash handler inside it.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/native/inspection.h"
#include "backends/native/native_process.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "exec/runs.h"

enum {
    WAIT_SLICE_MS = 5,    // between looks at the clock, the stop flag and the target's stderr
    PIPE_BYTES = 1 << 20, // of stderr that may gather meanwhile
    KEPT_BYTES = 1 << 18, // of stderr, at least
    // A target at its time-out goes on if it fills memory fast enough to reach the limit by then.
    FLOOD_PATIENCE_MS = 60000,
    GROWTH_WINDOW_MS = 250, // before the time-out, from which on that speed is measured
    STALL_MS = 1000,        // after which it must have grown again
};

_Static_assert((int)CRASH_HANDLER_FD == (int)PROCESS_SHARED_FD,
               "the crash handler looks where the file is put");

extern const char crash_handler_library[], crash_handler_library_end[], crash_handler_loader[],
    crash_handler_loader_end[], crash_handler_malloc[], crash_handler_malloc_end[];

// What one run needs.
struct inspection_run {
    const struct executor_setup *setup;
    struct inspection_plan plan;
    bool uses_loader;
    int file; // the crash handler, the crash dump, the samples
    int errors[2];
    struct crash_dump *dump;
    char *kept; // of stderr; twice KEPT_BYTES
    size_t kept_size;
};

// The dynamic loader, as a command, has no loader of its own, but does preload.
static bool is_static(const struct executor_setup *setup)
{
    struct image image;
    struct error ignored;
    if (setup->harness)
        return setup->harness->form == DRIVER_AS_LOADER;
    if (setup->program->interpreter)
        return false;
    if (!image_open(&image, setup->program->path, &ignored))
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

static bool write_crash_handler(const struct inspection_run *self)
{
    int file = self->file;
    if (self->uses_loader)
        return write_form(file, 0, crash_handler_loader, crash_handler_loader_end);
    return write_form(file, LOADER_OFFSET, crash_handler_loader, crash_handler_loader_end) &&
           (self->plan.watches & WATCH_MEMORY
                ? write_form(file, 0, crash_handler_malloc, crash_handler_malloc_end)
                : write_form(file, 0, crash_handler_library, crash_handler_library_end));
}

static bool inspection_run_open(struct inspection_run *self, const struct executor_setup *setup,
                                struct inspection_plan plan, struct error *error)
{
    size_t size = plan.watches & WATCH_MEMORY ? SAMPLES_OFFSET + sizeof(struct samples)
                                              : CRASH_DUMP_OFFSET + sizeof(struct crash_dump);
    *self = (struct inspection_run){
        .setup = setup,
        .plan = plan,
        .uses_loader = is_static(setup),
        .file = memfd_create("truzz-pt-crash-handler", MFD_CLOEXEC | MFD_ALLOW_SEALING),
        .errors = {-1, -1},
        .dump = MAP_FAILED,
        .kept = allocate(2, KEPT_BYTES),
    };
    // Unsealed, the target could shorten the file under our mapping.
    if (self->file >= 0 && write_crash_handler(self) && ftruncate(self->file, (off_t)size) == 0 &&
        fcntl(self->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
        pipe2(self->errors, O_CLOEXEC) == 0)
        self->dump = mmap(NULL, sizeof(struct crash_dump), PROT_READ | PROT_WRITE, MAP_SHARED,
                          self->file, CRASH_DUMP_OFFSET);
    if (self->dump == MAP_FAILED)
        return fail(error, "cannot prepare a native run: %s; check `ulimit -a`", strerror(errno));

    fcntl(self->errors[0], F_SETFL, O_NONBLOCK);
    fcntl(self->errors[0], F_SETPIPE_SZ, PIPE_BYTES);
    struct crash_dump *dump = self->dump;
    snprintf(dump->program, sizeof dump->program, "%s", setup->program->executable);
    dump->loader_size = (uint32_t)(crash_handler_loader_end - crash_handler_loader);
    dump->watches = plan.watches;
    dump->extra_signal = plan.extra_signal;
    dump->exit_status = plan.exit_status;
    dump->hold_at = plan.hold_at ? plan.hold_at->writes : 0;
    return true;
}

static void inspection_run_close(const struct inspection_run *self)
{
    const int fds[] = {self->file, self->errors[0], self->errors[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    if (self->dump != MAP_FAILED)
        munmap(self->dump, sizeof *self->dump);
    free(self->kept);
}

static const char *value_in(char *const *environment, const char *name)
{
    for (; *environment; environment++)
        if (strncmp(*environment, name, strlen(name)) == 0)
            return *environment + strlen(name);
    return "";
}

// A copy of the list that preloads the crash handler, which a sanitizer must be told to put up
// with. The caller frees it and its first two items.
static char **with_crash_handler(char *const *environment)
{
    static const char preload[] = "LD_PRELOAD=", sanitizer[] = "ASAN_OPTIONS=";
    size_t count = 0;
    while (environment[count])
        count++;
    char **copy = allocate(count + 3, sizeof *copy), **next = copy;
    *next++ = format_string("%s%s:/proc/self/fd/%d", preload, value_in(environment, preload),
                            CRASH_HANDLER_FD);
    *next++ =
        format_string("%s%s:verify_asan_link_order=0", sanitizer, value_in(environment, sanitizer));
    for (size_t i = 0; i < count; i++)
        if (strncmp(environment[i], preload, strlen(preload)) != 0 &&
            strncmp(environment[i], sanitizer, strlen(sanitizer)) != 0)
            *next++ = environment[i];
    return copy;
}

static bool start(const struct inspection_run *self, struct input input,
                  struct native_process *target, struct error *error)
{
    const struct executor_setup *setup = self->setup;
    struct scratch scratch = *setup->scratch;
    char **environment = with_crash_handler(scratch.environment);
    if (!self->uses_loader)
        scratch.environment = environment;
    struct process_options options = {
        .path = self->uses_loader ? NULL : setup->program->executable,
        .program_fd = self->file,
        .scratch = &scratch,
        .stdio = {-1, -1, self->errors[1]},
        .shared_fd = self->file,
    };
    bool ok = native_process_start(target, setup, input, &self->plan.request, options, error);
    free(environment[0]);
    free(environment[1]);
    free(environment);
    return ok;
}

// Under GOTRACEBACK=crash, each frame has this.
static bool holds_traceback(const struct inspection_run *self)
{
    return memmem(self->kept, self->kept_size, " fp=0x", strlen(" fp=0x")) &&
           memmem(self->kept, self->kept_size, "\ngoroutine ", strlen("\ngoroutine "));
}

// What counts is the end of the output, but the start of a traceback, however many goroutines
// follow.
static void keep(struct inspection_run *self, const char *bytes, size_t size)
{
    if (self->kept_size + size > 2 * KEPT_BYTES) {
        if (holds_traceback(self))
            return;
        memmove(self->kept, self->kept + self->kept_size - KEPT_BYTES, KEPT_BYTES);
        self->kept_size = KEPT_BYTES;
    }
    for (size_t i = 0; i < size; i++)
        self->kept[self->kept_size++] = (char)(bytes[i] ? bytes[i] : ' ');
}

static void drain_errors(struct inspection_run *self)
{
    char buffer[KEPT_BYTES / 4];
    ssize_t got;
    for (size_t total = 0;
         total <= PIPE_BYTES && (got = read(self->errors[0], buffer, sizeof buffer)) > 0;
         total += (size_t)got)
        keep(self, buffer, (size_t)got);
}

// A run's time, and its memory as that runs out.
struct time_limit {
    uint64_t started_us, deadline_ms;
    uint64_t first_ms, first_kb, last_kb; // as measured
    bool has_measured, is_extended;
};

static bool is_spent(struct time_limit *limit, bool may_extend)
{
    uint64_t now_ms = (clock_micros() - limit->started_us) / 1000;
    if (!limit->has_measured && now_ms + GROWTH_WINDOW_MS >= limit->deadline_ms) {
        limit->first_ms = now_ms;
        limit->first_kb = limit->last_kb = flood_memory_kb();
        limit->has_measured = true;
    }
    if (now_ms <= limit->deadline_ms || now_ms == limit->first_ms)
        return false;
    uint64_t now_kb = flood_memory_kb();
    if (!may_extend || now_kb <= limit->last_kb || now_ms >= FLOOD_PATIENCE_MS)
        return true;
    uint64_t kb_per_ms = (now_kb - limit->first_kb) / (now_ms - limit->first_ms);
    if (now_kb + kb_per_ms * (FLOOD_PATIENCE_MS - now_ms) < (uint64_t)MEMORY_LIMIT_MB << 10)
        return true;
    limit->last_kb = now_kb;
    limit->deadline_ms = now_ms + STALL_MS;
    limit->is_extended = true;
    return false;
}

static void copy_program(char path[static PATH_MAX], const struct inspection_run *self)
{
    snprintf(path, PATH_MAX, "%.*s", PATH_MAX - 1, self->dump->program);
    if (strcmp(path, DRIVER_PATH) == 0)
        snprintf(path, PATH_MAX, "%s", self->setup->program->path);
}

// Modules may have moved since the earlier run, but only by whole pages.
static void show_crash(const struct inspection_run *self)
{
    const struct crash_dump *dump = self->dump, *earlier = self->plan.hold_at;
    struct observer *observer = self->plan.request.observer;
    struct thread_state thread = dump->held;
    char program[PATH_MAX];
    copy_program(program, self);
    if (dump->signal != earlier->signal ||
        ((uint64_t)(thread.registers[REG_RIP] ^ earlier->registers[REG_RIP]) & ~PAGE_MASK))
        return;
    struct held_process held = {HOLD_CRASH, thread.id, program, .threads = &thread,
                                .thread_count = 1};
    if (earlier->state != CRASH_DUMP_PANIC && earlier->state != CRASH_DUMP_EXIT) {
        held.signal = earlier->signal;
        held.code = dump->code;
        held.address = dump->address;
    }
    observer->look(observer, &held);
}

static void show_time_out(const struct inspection_run *self, const struct process *process)
{
    struct observer *observer = self->plan.request.observer;
    char program[PATH_MAX];
    copy_program(program, self);
    if (observer && !self->plan.hold_at)
        observer->look(observer, &(struct held_process){HOLD_TIME_OUT, process->supervisor,
                                                        .program = program});
}

static struct run await_outcome(struct inspection_run *self, struct native_process *target)
{
    const struct process *process = &target->process;
    const struct request *request = &self->plan.request;
    bool may_extend = !request->is_punctual && flood_limits_memory(&self->setup->scratch->sandbox);
    struct time_limit limit = {clock_micros(),
                               .deadline_ms = (uint64_t)request->timeout_ms + request->wait_ms};
    while (!request_is_stopped(request)) {
        int status;
        bool ended = native_process_wait(target, WAIT_SLICE_MS, &status);
        drain_errors(self);
        if (self->plan.hold_at && self->dump->is_held) {
            show_crash(self);
            break;
        }
        if (ended && process_flood(process))
            return run_of_flood(process, NULL);
        if (ended && WIFSIGNALED(status))
            return (struct run){.outcome = OUTCOME_CRASH, .code = WTERMSIG(status)};
        if (ended && !limit.is_extended)
            return (struct run){.outcome = OUTCOME_EXIT, .code = WEXITSTATUS(status)};
        if (ended || (request->timeout_ms && is_spent(&limit, may_extend))) {
            if (!ended)
                show_time_out(self, process);
            return (struct run){.outcome = OUTCOME_HANG};
        }
    }
    return (struct run){.outcome = OUTCOME_LOST};
}

static bool is_complete(const struct crash_dump *dump)
{
    uint32_t state = dump->state;
    return state >= CRASH_DUMP_HANDLED && state <= CRASH_DUMP_EXIT && dump->signal > 0 &&
           dump->signal < NSIG;
}

static const struct samples *map_samples(const struct inspection_run *self)
{
    const struct samples *samples =
        mmap(NULL, sizeof *samples, PROT_READ, MAP_SHARED, self->file, SAMPLES_OFFSET);
    return samples == MAP_FAILED ? NULL : samples;
}

// The target is gone by now, so what is checked here stays as it is.
static void take_crash_dump(struct inspection *inspection, struct inspection_run *self)
{
    struct crash_dump *dump = self->dump;
    inspection->is_static = dump->used_loader;
    copy_program(inspection->program, self);
    if (dump->code_size > sizeof dump->code_bytes || dump->stack_size > sizeof dump->stack ||
        dump->maps_size > sizeof dump->maps)
        return;
    if (run_is_flood(&inspection->run) && self->plan.watches & WATCH_MEMORY)
        inspection->samples = map_samples(self);
    if (run_is_flood(&inspection->run) ? !inspection->samples : !is_complete(dump))
        return;
    inspection->dump = dump;
    inspection->was_handled = dump->state == CRASH_DUMP_HANDLED;
    self->dump = MAP_FAILED;
}

static void count_crash_of_child(struct inspection *inspection)
{
    if (inspection->run.outcome != OUTCOME_EXIT ||
        !inspection_has_state(inspection, CRASH_DUMP_FATAL))
        return;
    run_blame_exit(&inspection->run, CRASH_SIGNAL);
    inspection->run.code = inspection->dump->signal;
}

bool inspection_open_once(struct inspection *inspection, const struct executor_setup *setup,
                          struct input input, struct inspection_plan plan, struct error *error)
{
    *inspection = (struct inspection){.run.outcome = OUTCOME_LOST, .plan = plan};

    struct inspection_run self;
    struct native_process target = {0};
    bool ok = inspection_run_open(&self, setup, plan, error) && start(&self, input, &target, error);
    if (ok) {
        inspection->run = await_outcome(&self, &target);
        native_process_close(&target);
        inspection->errors = format_string("%.*s", (int)self.kept_size, self.kept);
        inspection->has_traceback = holds_traceback(&self);
        take_crash_dump(inspection, &self);
        if (takes_sessions(setup))
            count_crash_of_child(inspection);
    }
    inspection_run_close(&self);
    return ok && scratch_sweep(setup->scratch, error);
}

void inspection_close(struct inspection *inspection)
{
    if (inspection->dump)
        munmap(inspection->dump, sizeof *inspection->dump);
    if (inspection->samples)
        munmap((void *)inspection->samples, sizeof *inspection->samples);
    free(inspection->errors);
    *inspection = (struct inspection){0};
}
