// What `truzz-pt edges` must print, found by single-stepping through the traced modules. It shares
// no code with the product.
//
//     oracle INPUT... -- /PATH/TO/TARGET [ARGS]       @@ is the input file; without it, stdin
//
// Hit counts are summed over the inputs. Only the first thread of the first process is followed.
// Each run works in a new directory below the current one, which is left for the caller to remove.
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opcode.h"
#include "tally.h"
#include "traps.h"

enum {
    // Of untraced code in a row, after which it is cheaper to set traps and let it run.
    UNTRACED_STEPS = 24,
};

struct tracee {
    pid_t pid;
    int memory; // /proc/PID/mem
    struct user_regs_struct registers;
    struct layout layout;
    bool has_cloned; // so that another thread might run into the traps
};

static void request(const struct tracee *tracee, enum __ptrace_request what, void *data)
{
    if (ptrace(what, tracee->pid, NULL, data) < 0)
        err(1, "ptrace request %d", what);
}

// Waits for the next stop and fetches the registers. False if the process has ended instead.
static bool await_stop(struct tracee *tracee)
{
    int status;
    if (waitpid(tracee->pid, &status, 0) < 0)
        err(1, "waitpid");
    if (!WIFSTOPPED(status))
        return false;
    request(tracee, PTRACE_GETREGS, &tracee->registers);
    return true;
}

static int open_proc(pid_t pid, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, flags | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

static _Noreturn void become_target(char **command, const char *input_name)
{
    char directory[] = "run-XXXXXX";
    char *input = realpath(input_name, NULL);
    if (!input || !mkdtemp(directory) || chdir(directory) < 0)
        err(1, "cannot prepare a run on %s", input_name);

    const char *standard_input = input;
    for (char **word = command + 1; *word; word++) {
        if (strcmp(*word, "@@") == 0) {
            *word = input;
            standard_input = "/dev/null";
        }
    }
    if (!freopen(standard_input, "r", stdin))
        err(1, "%s", input);
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0)
        err(1, "ptrace");
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    personality(ADDR_NO_RANDOMIZE);
    setenv("LD_BIND_NOW", "1", 1);
    execv(command[0], command);
    _exit(1);
}

static uint64_t entry_point(pid_t pid)
{
    int fd = open_proc(pid, "auxv", O_RDONLY);
    Elf64_auxv_t item;
    do {
        if (read(fd, &item, sizeof item) != sizeof item)
            errx(1, "the target has no entry point");
    } while (item.a_type != AT_ENTRY);
    close(fd);
    return item.a_un.a_val;
}

static uint8_t exchange_byte(const struct tracee *tracee, uint64_t address, uint8_t byte)
{
    uint8_t old;
    if (pread(tracee->memory, &old, 1, (off_t)address) != 1 ||
        pwrite(tracee->memory, &byte, 1, (off_t)address) != 1)
        err(1, "cannot patch the target");
    return old;
}

static void run_to_entry(struct tracee *tracee)
{
    uint64_t entry = entry_point(tracee->pid);
    uint8_t original = exchange_byte(tracee, entry, OPCODE_INT3);
    request(tracee, PTRACE_CONT, NULL);
    if (!await_stop(tracee) || tracee->registers.rip != entry + 1)
        errx(1, "the target did not reach its entry point");
    exchange_byte(tracee, entry, original);
    tracee->registers.rip = entry;
    request(tracee, PTRACE_SETREGS, &tracee->registers);
}

static bool at_branch(const struct tracee *tracee)
{
    if (!layout_find(&tracee->layout, tracee->registers.rip))
        return false;
    uint8_t code[OPCODE_MAX_LENGTH];
    ssize_t size = pread(tracee->memory, code, sizeof code, (off_t)tracee->registers.rip);
    return size > 0 && opcode_makes_edge(code, (size_t)size);
}

// Runs up to traced code, a system call or a signal, which is left `pending`. False if the process
// has ended instead.
static bool run_untraced(struct tracee *tracee, intptr_t *pending)
{
    struct traps traps;
    traps_set(&traps, &tracee->layout, tracee->memory);
    request(tracee, PTRACE_SYSCALL, NULL);
    bool has_stopped = await_stop(tracee);
    traps_clear(&traps, &tracee->layout, tracee->memory);
    if (!has_stopped)
        return false;

    siginfo_t stop;
    request(tracee, PTRACE_GETSIGINFO, &stop);
    if (stop.si_signo == SIGTRAP && stop.si_code == SI_KERNEL &&
        layout_find(&tracee->layout, tracee->registers.rip - 1)) {
        tracee->registers.rip--;
        request(tracee, PTRACE_SETREGS, &tracee->registers);
    } else if (stop.si_signo != SIGTRAP || stop.si_code != (SIGTRAP | 0x80)) {
        *pending = stop.si_signo;
    }
    return true;
}

static void note_system_call(struct tracee *tracee)
{
    uint64_t call = tracee->registers.orig_rax;
    tracee->has_cloned |= call == SYS_clone || call == SYS_clone3;
    if (call == SYS_mmap || call == SYS_munmap || call == SYS_mprotect || call == SYS_execve)
        layout_read(&tracee->layout, tracee->pid);
}

// A step ends in one of four ways, which the signal information tells apart:
//
//     SIGTRAP, TRAP_TRACE   the instruction retired
//     SIGTRAP, TRAP_BRKPT   a system call returned
//     SIGTRAP, SIGTRAP      a handler was entered, and nothing ran
//     anything else         a signal for the target, which the next step delivers
static void step_to_end(struct tracee *tracee, struct tally *tally)
{
    layout_read(&tracee->layout, tracee->pid);
    for (intptr_t pending = 0, untraced = 0;;) {
        untraced = layout_find(&tracee->layout, tracee->registers.rip) ? 0 : untraced + 1;
        if (untraced > UNTRACED_STEPS && !pending && !tracee->has_cloned &&
            !tracee->layout.has_writable_code && !run_untraced(tracee, &pending))
            return;
        uint64_t from = tracee->registers.rip;
        bool branch = at_branch(tracee);
        request(tracee, PTRACE_SINGLESTEP, (void *)pending);
        if (!await_stop(tracee))
            return;

        siginfo_t stop;
        request(tracee, PTRACE_GETSIGINFO, &stop);
        bool ours =
            stop.si_signo == SIGTRAP &&
            (stop.si_code == TRAP_TRACE || stop.si_code == TRAP_BRKPT || stop.si_code == SIGTRAP);
        pending = ours ? 0 : stop.si_signo;
        if (ours && branch && stop.si_code == TRAP_TRACE)
            tally_add(tally, &tracee->layout, from, tracee->registers.rip);
        note_system_call(tracee);
    }
}

static void trace(char **command, const char *input, struct tally *tally)
{
    struct tracee tracee = {.pid = fork()};
    if (tracee.pid < 0)
        err(1, "fork");
    if (tracee.pid == 0)
        become_target(command, input);
    if (!await_stop(&tracee))
        errx(1, "cannot start %s", command[0]);
    request(&tracee, PTRACE_SETOPTIONS, (void *)(PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD));
    tracee.memory = open_proc(tracee.pid, "mem", O_RDWR);
    run_to_entry(&tracee);
    step_to_end(&tracee, tally);
    close(tracee.memory);
}

// Each step is two context switches, which cost several times more across cores.
static void stay_on_this_core(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET((size_t)sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

int main(int argc, char **argv)
{
    int dashes = 1;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes == 1 || dashes + 1 >= argc)
        errx(2, "usage: oracle INPUT... -- /PATH/TO/TARGET [ARGS]");

    stay_on_this_core();
    struct tally tally = {0};
    for (int i = 1; i < dashes; i++)
        trace(argv + dashes + 1, argv[i], &tally);
    tally_print(&tally);
    tally_close(&tally);
    return fclose(stdout) != 0;
}
