#include "crash_handler/crash_handler.h"

#include <asm/prctl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "crash_handler/panics.h"
#include "crash_handler/sampler.h"
#include "crash_handler/traps.h"
#include "runtime/bare.h"

#define BIT(signal) (1ULL << ((signal)-1))
#define FAULTS                                                                                     \
    (BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGABRT) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV))

enum {
    KERNEL_SA_RESTORER = 0x04000000,
    STACK_SEARCH_BYTES = 16 << 20, // how far a large frame may have carried the pointer off a stack
    NEEDS_TRAPS = WATCH_SIGACTION | WATCH_EXIT | WATCH_MEMORY,
};

// A signal handler is handed no context of its own, so this must be global.
static struct {
    struct crash_dump *dump;
    uint64_t watched;
    struct sigaction target_actions[NSIG];
} crash_handler;

// The bytes are those by which unwinders know a signal's frame.
void return_from_signal(void);
__asm__(".text; nop; return_from_signal: movq $15, %rax; syscall");

static void set_handler(int signal, void (*handler)(int, siginfo_t *, void *))
{
    uint64_t action[] = {(uint64_t)handler,
                         SA_SIGINFO | SA_ONSTACK | SA_RESTART | KERNEL_SA_RESTORER,
                         (uint64_t)return_from_signal, 0};
    sys(rt_sigaction, signal, action, NULL, sizeof(uint64_t), OUR_MARK);
}

// The kernel reads the mask before it looks at what it is asked to do with it.
static bool is_readable(uint64_t address)
{
    return address >= PAGE_BYTES &&
           sys(rt_sigprocmask, -1, page_down(address), NULL, sizeof(uint64_t)) != -EFAULT;
}

uint32_t crash_handler_copy(void *to, uint64_t from, uint32_t limit)
{
    uint64_t end = from;
    while (end - from < limit && is_readable(end))
        end = page_down(end) + PAGE_BYTES;
    uint32_t size = (uint32_t)smaller(end - from, limit);
    memcpy(to, (const void *)from, size);
    return size;
}

static void copy_stack(struct crash_dump *dump, uint64_t pointer)
{
    uint64_t start = pointer - RED_ZONE_BYTES;
    while (start + RED_ZONE_BYTES - pointer < STACK_SEARCH_BYTES && !is_readable(start))
        start = page_down(start) + PAGE_BYTES;
    dump->stack_size = crash_handler_copy(dump->stack, start, sizeof dump->stack);
    dump->stack_address = dump->stack_size ? start : 0;
}

void crash_handler_copy_maps(struct crash_dump *dump)
{
    long size = read_whole_file("/proc/thread-self/maps", dump->maps, sizeof dump->maps);
    if (size >= 0) // see crash_handler_note_chroot
        dump->maps_size = (uint32_t)size;
}

static bool is_ours(const struct crash_dump *dump)
{
    return dump->state == CRASH_DUMP_HANDLED && dump->tid == sys(gettid);
}

static bool is_on_signal_stack(const ucontext_t *context)
{
    return (uint64_t)(context->uc_mcontext.gregs[REG_RSP] - (greg_t)context->uc_stack.ss_sp) <
           context->uc_stack.ss_size;
}

// Whether the signal comes from the target's handler of the one that we have written down: while
// that runs, or as soon as it has returned.
static bool is_echo(const struct crash_dump *dump, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return dump->tid == sys(gettid) &&
           (is_on_signal_stack(context) || (registers[REG_RIP] == dump->registers[REG_RIP] &&
                                            registers[REG_RSP] == dump->registers[REG_RSP]));
}

// For a core file. The other threads stop too.
static _Noreturn void hold(struct crash_dump *dump, const ucontext_t *context)
{
    struct thread_state *held = &dump->held;
    held->id = dump->tid;
    memcpy(held->registers, dump->registers, sizeof held->registers);
    memcpy(&held->vectors, context->uc_mcontext.fpregs, sizeof held->vectors);
    sys(arch_prctl, ARCH_GET_FS, &held->fs_base);
    sys(prctl, PR_SET_DUMPABLE, 1); // or only root could read our memory
    dump->is_held = true;
    for (;;)
        sys(tgkill, dump->pid, dump->tid, SIGSTOP);
}

static void write_down(struct crash_dump *dump, const siginfo_t *info, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    dump->pid = (int32_t)sys(getpid);
    dump->tid = (int32_t)sys(gettid);
    dump->signal = info->si_signo;
    dump->code = info->si_code;
    dump->address = (uint64_t)info->si_addr;
    memcpy(dump->registers, registers, sizeof dump->registers);
    dump->code_size =
        crash_handler_copy(dump->code_bytes, (uint64_t)registers[REG_RIP], sizeof dump->code_bytes);
    copy_stack(dump, (uint64_t)registers[REG_RSP]);
    crash_handler_copy_maps(dump);
    if (++dump->writes == dump->hold_at)
        hold(dump, context);
}

// The first fatal signal or exit stands, in whichever thread or process. A handled signal gives way
// to any later one that it did not bring about.
static void testify(const siginfo_t *info, const ucontext_t *context, enum crash_dump_state verdict)
{
    struct crash_dump *dump = crash_handler.dump;
    uint32_t state = dump->state;
    if (state == CRASH_DUMP_WRITING || state == CRASH_DUMP_FATAL || state == CRASH_DUMP_EXIT ||
        !atomic_compare_exchange_strong(&dump->state, &state, CRASH_DUMP_WRITING))
        return;
    bool is_new_fault = info->si_code > 0 && state == CRASH_DUMP_NONE;
    if (is_new_fault || state == CRASH_DUMP_PANIC || !is_echo(dump, context))
        write_down(dump, info, context);
    dump->state = verdict;
}

// A thread that panics takes others with it, as they join it or wait for its messages.
static void on_panic(const siginfo_t *info, const ucontext_t *context)
{
    const struct crash_dump *dump = crash_handler.dump;
    if (dump->state != CRASH_DUMP_PANIC || dump->tid == dump->pid || dump->tid == sys(gettid))
        testify(info, context, CRASH_DUMP_PANIC);
}

static _Noreturn void on_exit_call(const siginfo_t *info, const ucontext_t *context)
{
    struct crash_dump *dump = crash_handler.dump;
    uint8_t status = (uint8_t)context->uc_mcontext.gregs[REG_RDI];
    if (is_ours(dump) && !is_on_signal_stack(context))
        dump->state = CRASH_DUMP_NONE;
    if (dump->watches & WATCH_EXIT && status == dump->exit_status && dump->state == CRASH_DUMP_NONE)
        testify(info, context, CRASH_DUMP_EXIT);
    for (;;)
        sys(exit_group, status, 0, 0, 0, OUR_MARK);
}

static long on_sigaction_call(const greg_t *registers)
{
    struct kernel_action {
        void (*handler)(int);
        uint64_t flags, restorer, mask;
    } action, *old = (struct kernel_action *)registers[REG_RDX];
    struct sigaction *wanted = crash_handler_target_action((int)registers[REG_RDI]);
    uint64_t given = (uint64_t)registers[REG_RSI];
    if (given && crash_handler_copy(&action, given, sizeof action) < sizeof action)
        return -EFAULT;
    if (old)
        *old = (struct kernel_action){wanted->sa_handler, (unsigned)wanted->sa_flags, 0,
                                      wanted->sa_mask.__val[0]};
    if (given)
        *wanted = (struct sigaction){.sa_handler = action.handler,
                                     .sa_flags = (int)action.flags,
                                     .sa_mask = {{action.mask}}};
    return 0;
}

// False unless the signal is one that we have arranged.
static bool serve_own_signal(const siginfo_t *info, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (info->si_signo == SIGTRAP && panics_step(registers)) {
        on_panic(info, context);
        return true;
    }
    if (sampler_take_tick(info))
        return true;
    if (!is_trap(info))
        return false;
    if (info->si_syscall == __NR_exit_group)
        on_exit_call(info, context);
    registers[REG_RAX] = info->si_syscall == __NR_rt_sigaction
                             ? on_sigaction_call(registers)
                             : sampler_serve(info->si_syscall, registers);
    return true;
}

// The signal is blocked for now, and ends the process once our handler has returned.
static void die(int signal)
{
    // Another thread may still be writing, and would be cut short.
    for (int waits = 0; waits < 1000 && crash_handler.dump->state == CRASH_DUMP_WRITING; waits++)
        sys(poll, NULL, 0, 1);
    set_handler(signal, NULL);
    sys(tgkill, sys(getpid), sys(gettid), signal);
}

static void call_target_action(int signal, siginfo_t *info, void *context)
{
    struct sigaction *wanted = crash_handler_target_action(signal);
    void (*handler)(int, siginfo_t *, void *) = wanted->sa_sigaction;
    uint64_t own = BIT(signal), mask = wanted->sa_mask.__val[0] & ~BIT(SIGSYS);
    if (wanted->sa_flags & SA_NODEFER)
        sys(rt_sigprocmask, SIG_UNBLOCK, &own, NULL, sizeof own);
    sys(rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof own);
    if ((unsigned)wanted->sa_flags & SA_RESETHAND)
        wanted->sa_handler = SIG_DFL;
    handler(signal, info, context);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    if (serve_own_signal(info, context))
        return;
    void (*handler)(int) = crash_handler_target_action(signal)->sa_handler;
    bool was_sent = info->si_code <= 0;
    if (handler == SIG_IGN && was_sent)
        return;
    if (handler == SIG_DFL || handler == SIG_IGN) {
        testify(info, context, CRASH_DUMP_FATAL);
        die(signal);
        return;
    }
    testify(info, context, CRASH_DUMP_HANDLED);
    call_target_action(signal, info, context);
    if (is_ours(crash_handler.dump))
        crash_handler.dump->state = CRASH_DUMP_NONE;
}

static void watch_signals(const struct crash_dump *dump)
{
    crash_handler.watched = FAULTS | (dump->watches & NEEDS_TRAPS ? BIT(SIGSYS) : 0);
    if (dump->extra_signal > 0 && dump->extra_signal < NSIG)
        crash_handler.watched |= BIT(dump->extra_signal);
    crash_handler_add_stack();
    for (int signal = 1; signal < NSIG; signal++)
        if (crash_handler_watches(signal))
            set_handler(signal, on_signal);

    if (dump->watches & WATCH_PINNED)
        traps_ignore_sigaction(crash_handler.watched);
    else if (dump->watches & WATCH_SIGACTION)
        traps_add_sigaction(crash_handler.watched);
    else if (dump->watches & NEEDS_TRAPS)
        traps_ignore_sigaction(BIT(SIGSYS));
    if (dump->watches & (WATCH_SIGACTION | WATCH_EXIT))
        traps_add(__NR_exit_group);
}

struct crash_dump *crash_handler_open(void)
{
    long mapped = sys(mmap, NULL, sizeof *crash_handler.dump, PROT_READ | PROT_WRITE, MAP_SHARED,
                      CRASH_HANDLER_FD, CRASH_DUMP_OFFSET);
    if (mapped < 0)
        return NULL;
    crash_handler.dump = (struct crash_dump *)mapped;
    if (!crash_handler.dump->first_pid)
        crash_handler.dump->first_pid = (int32_t)sys(getpid);

    watch_signals(crash_handler.dump);
    if (crash_handler.dump->watches & WATCH_MEMORY)
        sampler_open(crash_handler.dump);
    return crash_handler.dump;
}

bool crash_handler_watches(int signal)
{
    return signal > 0 && signal < NSIG && crash_handler.watched & BIT(signal);
}

struct sigaction *crash_handler_target_action(int signal)
{
    return &crash_handler.target_actions[signal];
}

void *crash_handler_add_stack(void)
{
    long mapped = sys(mmap, NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, OUR_MARK);
    if (mapped < 0)
        return NULL;
    stack_t stack = {.ss_sp = (void *)mapped, .ss_size = SIGNAL_STACK_BYTES};
    sys(sigaltstack, &stack);
    return stack.ss_sp;
}

void crash_handler_drop_stack(void *stack)
{
    stack_t none = {.ss_flags = SS_DISABLE};
    if (stack && sys(sigaltstack, &none) == 0)
        sys(munmap, stack, SIGNAL_STACK_BYTES);
}

void crash_handler_note_exit(void)
{
    stack_t stack = {0};
    sys(sigaltstack, NULL, &stack);
    if (crash_handler.dump && is_ours(crash_handler.dump) && !(stack.ss_flags & SS_ONSTACK))
        crash_handler.dump->state = CRASH_DUMP_NONE;
}

void crash_handler_note_chroot(void)
{
    if (crash_handler.dump && crash_handler.dump->state == CRASH_DUMP_NONE)
        crash_handler_copy_maps(crash_handler.dump);
}
