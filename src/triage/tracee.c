#include "triage/tracee.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/crash_dump.h"
#include "base/file.h"
#include "base/memory.h"
#include "sandbox/process_tree.h"

#define REFUSED "; that takes the right to use ptrace on a child process"

enum {
    POLL_MICROS = 100,
    STOP_POLLS = 10000, // a thread in vfork, or in a driver, does not stop
    USER_CODE_SEGMENT = 0x33,
    USER_STACK_SEGMENT = 0x2b,
};

#define REGISTERS(X)                                                                               \
    X(rax, RAX), X(rcx, RCX), X(rdx, RDX), X(rbx, RBX), X(rsp, RSP), X(rbp, RBP), X(rsi, RSI),     \
        X(rdi, RDI), X(r8, R8), X(r9, R9), X(r10, R10), X(r11, R11), X(r12, R12), X(r13, R13),     \
        X(r14, R14), X(r15, R15), X(rip, RIP), X(eflags, EFL)
#define FROM_STATE(name, NAME)  .name = (uint64_t)state->registers[REG_##NAME]
#define FROM_PTRACE(name, NAME) [REG_##NAME] = (greg_t)registers.name

struct user_regs_struct thread_state_registers(const struct thread_state *state)
{
    return (struct user_regs_struct){REGISTERS(FROM_STATE), .orig_rax = UINT64_MAX,
                                     .cs = USER_CODE_SEGMENT, .ss = USER_STACK_SEGMENT,
                                     .fs_base = state->fs_base};
}

bool tracee_open(struct tracee *tracee, pid_t pid, struct error *error)
{
    *tracee = (struct tracee){(pid_t)process_figure(pid, "status", (const char *[]){"Tgid:", NULL}),
                              pid, .memory = -1};
    if (!process_tree_has(pid))
        return fail(error, "the target's process is gone");
    char *memory = format_string("/proc/%d/mem", pid), *maps = format_string("/proc/%d/maps", pid);
    size_t size;
    tracee->memory = open(memory, O_RDWR | O_CLOEXEC);
    bool ok =
        tracee->memory >= 0
            ? file_read(maps, 16 * CRASH_DUMP_MAPS_BYTES, (uint8_t **)&tracee->maps, &size, error)
            : fail(error, "cannot read the target's memory: %s" REFUSED, strerror(errno));
    free(memory);
    free(maps);
    return ok;
}

// A thread that we trace waits for us as a zombie, and the first of a process for all the others.
void tracee_close(struct tracee *tracee)
{
    if (tracee->thread_count && tracee_poll(tracee))
        kill(tracee->pid, SIGKILL);
    while (tracee_poll(tracee))
        usleep(POLL_MICROS);
    if (tracee->memory >= 0)
        close(tracee->memory);
    free(tracee->threads);
    free(tracee->maps);
}

size_t tracee_read(const struct tracee *tracee, uint64_t address, void *data, size_t size)
{
    ssize_t got = pread(tracee->memory, data, size, (off_t)address);
    return got < 0 ? 0 : (size_t)got;
}

bool tracee_write(const struct tracee *tracee, uint64_t address, const void *data, size_t size)
{
    return pwrite(tracee->memory, data, size, (off_t)address) == (ssize_t)size;
}

static void poll_thread(struct traced_thread *thread)
{
    int status;
    pid_t changed = thread->is_gone ? 0 : waitpid(thread->id, &status, WNOHANG | __WALL);
    if (!changed)
        return;
    thread->is_stopped = changed > 0 && WIFSTOPPED(status);
    thread->is_gone = !thread->is_stopped;
    int signal = thread->is_stopped && status >> 16 == 0 ? WSTOPSIG(status) : 0; // or an event
    thread->has_trapped = signal == SIGTRAP;
    thread->signal = thread->has_trapped ? 0 : signal;
}

bool tracee_poll(struct tracee *tracee)
{
    bool is_alive = false;
    for (size_t i = 0; i < tracee->thread_count; i++) {
        poll_thread(&tracee->threads[i]);
        is_alive |= !tracee->threads[i].is_gone;
    }
    return is_alive;
}

static bool is_running(const struct traced_thread *thread)
{
    return !thread->is_stopped && !thread->is_gone;
}

void tracee_stop(struct tracee *tracee)
{
    for (size_t i = 0; i < tracee->thread_count; i++)
        if (is_running(&tracee->threads[i]))
            ptrace(PTRACE_INTERRUPT, tracee->threads[i].id, NULL, NULL);
    for (size_t i = 0, polls = 0; i < tracee->thread_count; i++)
        while (tracee_poll(tracee) && is_running(&tracee->threads[i]) && polls++ < STOP_POLLS)
            usleep(POLL_MICROS);
}

bool tracee_seize(struct tracee *tracee, struct error *error)
{
    char *path = format_string("/proc/%d/task", tracee->pid);
    DIR *folder = opendir(path);
    int cause = ESRCH;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id <= 0)
            continue;
        if (ptrace(PTRACE_SEIZE, id, NULL, PTRACE_O_EXITKILL) != 0) {
            cause = errno;
            continue;
        }
        RESERVE(tracee->threads, tracee->thread_capacity, tracee->thread_count + 1);
        tracee->threads[tracee->thread_count++] = (struct traced_thread){.id = id};
    }
    if (folder)
        closedir(folder);
    free(path);
    tracee_stop(tracee);
    return tracee->thread_count ||
           fail(error, "cannot stop the target's threads: %s" REFUSED, strerror(cause));
}

void traced_thread_resume(struct traced_thread *thread)
{
    ptrace(PTRACE_CONT, thread->id, NULL, (long)thread->signal);
    thread->is_stopped = thread->has_trapped = false;
}

bool traced_thread_read(const struct traced_thread *thread, struct thread_state *state)
{
    struct user_regs_struct registers;
    if (!thread->is_stopped || ptrace(PTRACE_GETREGS, thread->id, NULL, &registers) != 0)
        return false;
    *state = (struct thread_state){thread->id, .fs_base = registers.fs_base,
                                   .registers = {REGISTERS(FROM_PTRACE)}};
    return ptrace(PTRACE_GETFPREGS, thread->id, NULL, &state->vectors) == 0;
}

void traced_thread_jump(const struct traced_thread *thread, uint64_t address)
{
    ptrace(PTRACE_POKEUSER, thread->id, offsetof(struct user, regs.rip), address);
}

bool traced_thread_step(struct traced_thread *thread)
{
    ptrace(PTRACE_SINGLESTEP, thread->id, NULL, NULL);
    thread->is_stopped = false;
    for (int polls = 0; is_running(thread) && polls < STOP_POLLS; polls++) {
        usleep(1);
        poll_thread(thread);
    }
    return thread->is_stopped;
}
