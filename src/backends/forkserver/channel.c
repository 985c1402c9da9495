#include "backends/forkserver/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "abi/spin.h"
#include "backends/native/rust.h"
#include "base/file.h"
#include "exec/input/mode.h"

extern const char runtime_program[], runtime_program_end[]; // embedded by the build

_Static_assert((int)SHARED_FD == (int)PROCESS_SHARED_FD, "where the runtime looks for its memory");

static uint64_t nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void set_clocks(struct setup *setup, bool fixed)
{
    const uint64_t second = 1000000000, date = 1735732800 * second; // noon on 1 January 2025, UTC
    setup->real_time = fixed ? date : nanoseconds_on(CLOCK_REALTIME);
    setup->monotonic_time = fixed ? second : nanoseconds_on(CLOCK_MONOTONIC);
    setup->raw_time = fixed ? second : nanoseconds_on(CLOCK_MONOTONIC_RAW);
    setup->boot_time = fixed ? second : nanoseconds_on(CLOCK_BOOTTIME);
}

static void describe_input(struct channel *channel)
{
    const struct executor_setup *target = channel->target;
    const struct scratch *scratch = target->scratch;
    struct setup *setup = &channel->shared->setup;
    bool has_alias = target->config->input_alias && !target->config->hides_alias &&
                     !setup->native && target->input->route == INPUT_AT_PATH;
    channel->context_changes = scratch->context_changes;
    snprintf(setup->input_path, PATH_BYTES, "%s", scratch->input_path);
    snprintf(setup->input_alias, PATH_BYTES, "%s",
             has_alias ? target->config->input_alias : scratch->input_path);
    stat(scratch->input_path, &setup->input_status);
    statx(AT_FDCWD, scratch->input_path, 0, STATX_BASIC_STATS | STATX_BTIME, &setup->input_statx);
}

static void describe_target(struct channel *channel, unsigned clients)
{
    const struct target_config *config = channel->target->config;
    const struct scratch *scratch = channel->target->scratch;
    struct setup *setup = &channel->shared->setup;
    bool tries_schedules = clients & CLIENT_BIT(CLIENT_SCHEDULES); // which must replay anywhere
    snprintf(setup->executable, PATH_BYTES, "%s", channel->target->program->executable);
    snprintf(setup->scratch, PATH_BYTES, "%s", scratch->root);
    snprintf(setup->directory, PATH_BYTES, "%s", scratch->directory);
    setup->input_route = channel->target->input->route;
    if (setup->input_route == INPUT_IN_VARIABLE)
        snprintf(setup->input_variable, sizeof setup->input_variable, "%s",
                 config_input_variable(config));
    setup->favours_speed = config->favours_speed;
    setup->show_output = config->show_output;
    setup->writes_outside = scratch->sandbox.options.off || (scratch->sandbox.options.writable &&
                                                             *scratch->sandbox.options.writable);
    setup->has_network = scratch->sandbox.options.allow_network;
    setup->endpoint = channel->target->endpoint;
    setup->leaves_waiting_parent = channel->target->leaves_waiting_parent;
    setup->follows_daemon = tries_schedules || setup->input_route == INPUT_ON_SOCKET ||
                            (config->favours_speed && !config->show_output);
    memcpy(setup->may_be_crash, config->crash_exits.has, sizeof setup->may_be_crash);
    setup->may_be_crash[RUST_PANIC_STATUS] = true;
    setup->clients = clients;
    setup->native = !clients;
    stat("/dev/null", &setup->null_status);
    describe_input(channel);
    set_clocks(setup, (config->fixed_clocks || tries_schedules) && !setup->native);
}

bool channel_open(struct channel *channel, const struct executor_setup *target, unsigned clients,
                  struct error *error)
{
    // The runtime's own addresses, and a snapshot of ordinary size.
    *channel =
        (struct channel){.target = target,
                         .own_bytes = SHARED_BASE - RUNTIME_IMAGE + SHARED_FILE_BYTES + (16 << 20)};
    channel->memory_fd = file_in_memory("truzz-pt-shared");
    channel->program_fd = file_in_memory("truzz-pt-runtime");
    void *memory = MAP_FAILED;
    if (channel->memory_fd >= 0 && channel->program_fd >= 0 &&
        file_write_all(channel->program_fd, runtime_program,
                       (size_t)(runtime_program_end - runtime_program)) &&
        ftruncate(channel->memory_fd, SHARED_FILE_BYTES) == 0)
        memory = mmap(NULL, SHARED_FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                      channel->memory_fd, 0);
    if (memory == MAP_FAILED) {
        error_set(error,
                  "cannot set up the memory that is shared with the target: %s; check `ulimit -v`, "
                  "`ulimit -f` and the sysctl vm.memfd_noexec",
                  strerror(errno));
        close(channel->memory_fd);
        close(channel->program_fd);
        return false;
    }
    channel->shared = memory;
    describe_target(channel, clients);
    return true;
}

void channel_close(struct channel *channel)
{
    if (!channel->shared)
        return;
    process_close(&channel->process);
    munmap(channel->shared, SHARED_FILE_BYTES);
    close(channel->memory_fd);
    close(channel->program_fd);
}

static void empty(struct mailbox *box)
{
    atomic_store(&box->asked, 0);
    atomic_store(&box->lock, 0);
}

bool channel_start(struct channel *channel, struct error *error)
{
    channel_stop(channel);
    if (channel_is_outdated(channel)) {
        process_close(&channel->process);
        describe_input(channel);
    }
    channel->is_started = true;
    if (channel->process.supervisor) {
        process_restart(&channel->process);
        return true;
    }

    const struct target_config *config = channel->target->config;
    uint64_t overhead_mb = channel->own_bytes >> 20;
    struct process_options process = {
        .program_fd = channel->program_fd,
        .scratch = channel->target->scratch,
        .stdio = {-1, config->show_output ? STDOUT_FILENO : -1,
                  config->show_output ? STDERR_FILENO : -1},
        .shared_fd = channel->memory_fd,
        .restarts = true,
        .memory_limit_mb = config->memory_limit_mb ? config->memory_limit_mb + overhead_mb : 0,
    };
    return process_open(&channel->process, &process, error);
}

void channel_stop(struct channel *channel)
{
    if (channel->is_started && !process_stop(&channel->process))
        process_close(&channel->process);
    channel->is_started = false;
    empty(&channel->shared->calls);
    empty(&channel->shared->server.calls);
    channel->shared->server.worker = 0;
    channel->shared->setup.snapshot_taken = false;
    channel->server_waits = channel->worker_waits = false;
}

bool channel_is_outdated(const struct channel *channel)
{
    return channel->context_changes != channel->target->scratch->context_changes;
}

static bool take(struct mailbox *box, bool *waits, struct call *call)
{
    // Pairs with the caller's store, which follows the rest of its call.
    if (*waits || !atomic_load(&box->asked))
        return false;
    *waits = true;
    call->kind = box->kind;
    memcpy(call->arguments, box->arguments, sizeof call->arguments);
    // Translation is asked for thousands of times, and has little text or none.
    size_t size = call->kind == CALL_TRANSLATE ? CODE_SAMPLE_BYTES : sizeof call->text - 1;
    if (call->kind == CALL_IDLE || call->kind == CALL_ORPHANS || call->kind == CALL_WORKER_ENDED)
        size = 0;
    memcpy(call->text, box->text, size);
    call->text[size] = '\0';
    return true;
}

static bool take_any(struct channel *channel, struct call *call)
{
    struct shared *shared = channel->shared;
    call->from_server = take(&shared->server.calls, &channel->server_waits, call);
    if (!call->from_server)
        return take(&shared->calls, &channel->worker_waits, call);
    if (call->kind == CALL_ORPHANS)
        return true;
    shared->setup.snapshot_taken = true;
    // Otherwise the server calls only when no worker is left, and the last may have died in a call.
    empty(&shared->calls);
    channel->worker_waits = false;
    return true;
}

bool channel_receive(struct channel *channel, uint32_t micros, struct call *call)
{
    struct shared *shared = channel->shared;
    uint32_t rings = atomic_load(&shared->doorbell);
    if (take_any(channel, call))
        return true;
    struct timespec limit = {micros / 1000000, micros % 1000000 * 1000L};
    spin_while(&shared->doorbell, rings, &shared->fuzzer_core, shared->target_core);
    if (atomic_load(&shared->doorbell) == rings)
        syscall(SYS_futex, &shared->doorbell, FUTEX_WAIT, rings, &limit);
    return take_any(channel, call);
}

static void give(struct mailbox *box, bool *waits, uint64_t answer)
{
    box->answer = answer;
    *waits = false;
    // Pairs with the caller's load. It publishes the answer, and all else that we have written.
    atomic_store(&box->asked, 0);
    syscall(SYS_futex, &box->asked, FUTEX_WAKE, 1);
}

void channel_answer_server(struct channel *channel, uint64_t answer)
{
    give(&channel->shared->server.calls, &channel->server_waits, answer);
}

void channel_answer_worker(struct channel *channel, uint64_t answer)
{
    give(&channel->shared->calls, &channel->worker_waits, answer);
}

void channel_kill_worker(const struct channel *channel)
{
    pid_t worker = atomic_load(&channel->shared->server.worker);
    if (worker > 0)
        kill(worker, SIGKILL);
}

void channel_describe_input(struct channel *channel)
{
    struct stat status;
    if (stat(channel->target->scratch->input_path, &status) == 0)
        channel->shared->setup.input_status.st_ino = status.st_ino;
}
