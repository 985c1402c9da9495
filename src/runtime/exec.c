#include "runtime/exec.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/modules.h"
#include "runtime/paths.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum {
    SCRIPT_LINE_BYTES = 256, // as in the kernel
    MAX_SCRIPT_ARGUMENTS = 1024,
};

struct launch {
    long fd; // of the ELF file to load
    uint64_t arguments;
    char line[SCRIPT_LINE_BYTES];
    uint64_t script_arguments[MAX_SCRIPT_ARGUMENTS];
};

static long open_executable(const char *path)
{
    long allowed = sys(access, path, X_OK);
    return allowed < 0 ? allowed : sys(open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

// Turns `#!INTERPRETER ARGUMENT` into the command `INTERPRETER ARGUMENT script arguments...`.
static bool interpret(struct launch *launch, uint64_t script)
{
    char *at = launch->line + 2, *end = at;
    while (*end && *end != '\n')
        end++;
    do
        *end-- = '\0';
    while (is_blank(*end));
    while (is_blank(*at))
        at++;

    uint64_t *list = launch->script_arguments, *next = list;
    *next++ = (uint64_t)at;
    while (*at && !is_blank(*at))
        at++;
    while (is_blank(*at))
        *at++ = '\0';
    if (*at)
        *next++ = (uint64_t)at;
    *next++ = script;
    for (uint64_t from = launch->arguments + sizeof *list; next[-1]; from += sizeof *list)
        if (next == list + MAX_SCRIPT_ARGUMENTS || copy_in(next++, from, sizeof *list))
            return false;

    sys(close, launch->fd);
    launch->fd = open_executable((const char *)list[0]);
    launch->arguments = (uint64_t)list;
    return true;
}

// False if the kernel had better do this exec itself, be it only to say what is wrong with it.
static bool prepare(struct launch *launch, struct guest *guest, const struct syscall *call)
{
    uint64_t path =
        paths_means_executable(guest, call->arg[0]) ? (uint64_t)guest->executable : call->arg[0];
    launch->fd = open_executable((const char *)path);
    launch->arguments = call->arg[1];
    memset(launch->line, 0, sizeof launch->line);
    sys(pread64, launch->fd, launch->line, sizeof launch->line - 1, 0);
    bool ok = !string_after(launch->line, "#!") || interpret(launch, path);
    ok = ok && launch->fd >= 0 && modules_may_load(launch->fd);
    if (!ok)
        sys(close, launch->fd);
    return ok;
}

long exec_execve(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    bool has_more_state = guest->state.scratch.first || guest->state.timers.first ||
                          guest->state.pending || guest->tries_parent;
    if (!guest->running && (has_more_state || !descriptors_as_at_start(guest)))
        return worker_start(thread);
    if (guest->running)
        syscalls_lose_sight(guest);

    struct launch launch;
    if (!prepare(&launch, guest, call)) {
        // A search along PATH fails many times, and that needs no snapshot.
        return launch.fd == -ENOENT ? -ENOENT : paths_serve(thread, call);
    }
    sys(dup2, launch.fd, KEPT_PROGRAM_FD);
    sys(close, launch.fd);
    uint64_t mask = thread->task->signals.blocked & ~FAULT_SIGNALS;
    if (!guest->running)
        sys(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    long result = forward(&(struct syscall){
        __NR_execve, {(uint64_t) "/proc/self/exe", launch.arguments, call->arg[2]}});
    sys(close, KEPT_PROGRAM_FD);
    return result;
}

// As fexecve makes it.
long exec_execveat(struct thread *thread, struct syscall *call)
{
    char first = '\0', link[DESCRIPTOR_LINK_BYTES];
    if (!thread->guest->running || (int)call->arg[4] != AT_EMPTY_PATH ||
        copy_in(&first, call->arg[1], 1) || first)
        return paths_serve(thread, call);
    syscalls_lose_sight(thread->guest);
    descriptors_link(link, (int)call->arg[0]);
    return exec_execve(
        thread, &(struct syscall){__NR_execve, {(uint64_t)link, call->arg[2], call->arg[3]}});
}
