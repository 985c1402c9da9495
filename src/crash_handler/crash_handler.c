#include "crash_handler/crash_handler.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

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
    struct testimony *testimony;
    uint64_t watched;
    struct sigaction wishes[NSIG];
} witness;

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

uint32_t witness_copy(void *to, uint64_t from, uint32_t limit)
{
    uint64_t end = from;
    while (end - from < limit && is_readable(end))
        end = page_down(end) + PAGE_BYTES;
    uint32_t size = (uint32_t)smaller(end - from, limit);
    memcpy(to, (const void *)from, size);
    return size;
}

static void copy_stack(struct testimony *testimony, uint64_t pointer)
{
    uint64_t start = pointer - RED_ZONE_BYTES;
    while (start + RED_ZONE_BYTES - pointer < STACK_SEARCH_BYTES && !is_readable(start))
        start = page_down(start) + PAGE_BYTES;
    testimony->stack_size = witness_copy(testimony->stack, start, sizeof testimony->stack);
    testimony->stack_address = testimony->stack_size ? start : 0;
}

void witness_copy_maps(struct testimony *testimony)
{
    long fd = sys(open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), got;
    uint32_t size = 0;
    while ((got = sys(read, fd, testimony->maps + size, sizeof testimony->maps - size)) > 0)
        size += (uint32_t)got;
    testimony->maps_size = size;
    sys(close, fd);
}

static bool is_ours(const struct testimony *testimony)
{
    return testimony->state == TESTIMONY_HANDLED && testimony->tid == sys(gettid);
}

static bool is_on_signal_stack(const ucontext_t *context)
{
    return (uint64_t)(context->uc_mcontext.gregs[REG_RSP] - (greg_t)context->uc_stack.ss_sp) <
           context->uc_stack.ss_size;
}

// Whether the signal comes from the target's handler of the one that we have written down: while
// that runs, or as soon as it has returned.
static bool is_echo(const struct testimony *testimony, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return testimony->tid == sys(gettid) &&
           (is_on_signal_stack(context) || (registers[REG_RIP] == testimony->registers[REG_RIP] &&
                                            registers[REG_RSP] == testimony->registers[REG_RSP]));
}

static void write_down(struct testimony *testimony, const siginfo_t *info,
                       const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    testimony->pid = (int32_t)sys(getpid);
    testimony->tid = (int32_t)sys(gettid);
    testimony->signal = info->si_signo;
    testimony->code = info->si_code;
    testimony->address = (uint64_t)info->si_addr;
    memcpy(testimony->registers, registers, sizeof testimony->registers);
    testimony->code_size = witness_copy(testimony->code_bytes, (uint64_t)registers[REG_RIP],
                                        sizeof testimony->code_bytes);
    copy_stack(testimony, (uint64_t)registers[REG_RSP]);
    witness_copy_maps(testimony);
}

// The first fatal signal or exit stands, in whichever thread or process. A handled signal gives way
// to any later one that it did not bring about.
static void testify(const siginfo_t *info, const ucontext_t *context, enum testimony_state verdict)
{
    struct testimony *testimony = witness.testimony;
    uint32_t state = testimony->state;
    if (state == TESTIMONY_WRITING || state == TESTIMONY_FATAL || state == TESTIMONY_EXIT ||
        !atomic_compare_exchange_strong(&testimony->state, &state, TESTIMONY_WRITING))
        return;
    bool is_new_fault = info->si_code > 0 && state == TESTIMONY_NONE;
    if (is_new_fault || state == TESTIMONY_PANIC || !is_echo(testimony, context))
        write_down(testimony, info, context);
    testimony->state = verdict;
}

// A thread that panics takes others with it, as they join it or wait for its messages.
static void on_panic(const siginfo_t *info, const ucontext_t *context)
{
    const struct testimony *testimony = witness.testimony;
    if (testimony->state != TESTIMONY_PANIC || testimony->tid == testimony->pid ||
        testimony->tid == sys(gettid))
        testify(info, context, TESTIMONY_PANIC);
}

static _Noreturn void on_exit_call(const siginfo_t *info, const ucontext_t *context)
{
    struct testimony *testimony = witness.testimony;
    uint8_t status = (uint8_t)context->uc_mcontext.gregs[REG_RDI];
    if (is_ours(testimony) && !is_on_signal_stack(context))
        testimony->state = TESTIMONY_NONE;
    if (testimony->watches & WATCH_EXIT && status == testimony->exit_status &&
        testimony->state == TESTIMONY_NONE)
        testify(info, context, TESTIMONY_EXIT);
    for (;;)
        sys(exit_group, status, 0, 0, 0, OUR_MARK);
}

static long on_sigaction_call(const greg_t *registers)
{
    struct kernel_action {
        void (*handler)(int);
        uint64_t flags, restorer, mask;
    } action, *old = (struct kernel_action *)registers[REG_RDX];
    struct sigaction *wish = witness_wish((int)registers[REG_RDI]);
    uint64_t given = (uint64_t)registers[REG_RSI];
    if (given && witness_copy(&action, given, sizeof action) < sizeof action)
        return -EFAULT;
    if (old)
        *old = (struct kernel_action){wish->sa_handler, (unsigned)wish->sa_flags, 0,
                                      wish->sa_mask.__val[0]};
    if (given)
        *wish = (struct sigaction){.sa_handler = action.handler,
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
    for (int waits = 0; waits < 1000 && witness.testimony->state == TESTIMONY_WRITING; waits++)
        sys(poll, NULL, 0, 1);
    set_handler(signal, NULL);
    sys(tgkill, sys(getpid), sys(gettid), signal);
}

static void call_wish(int signal, siginfo_t *info, void *context)
{
    struct sigaction *wish = witness_wish(signal);
    void (*handler)(int, siginfo_t *, void *) = wish->sa_sigaction;
    uint64_t own = BIT(signal), mask = wish->sa_mask.__val[0] & ~BIT(SIGSYS);
    if (wish->sa_flags & SA_NODEFER)
        sys(rt_sigprocmask, SIG_UNBLOCK, &own, NULL, sizeof own);
    sys(rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof own);
    if ((unsigned)wish->sa_flags & SA_RESETHAND)
        wish->sa_handler = SIG_DFL;
    handler(signal, info, context);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    if (serve_own_signal(info, context))
        return;
    void (*handler)(int) = witness_wish(signal)->sa_handler;
    bool was_sent = info->si_code <= 0;
    if (handler == SIG_IGN && was_sent)
        return;
    if (handler == SIG_DFL || handler == SIG_IGN) {
        testify(info, context, TESTIMONY_FATAL);
        die(signal);
        return;
    }
    testify(info, context, TESTIMONY_HANDLED);
    call_wish(signal, info, context);
    if (is_ours(witness.testimony))
        witness.testimony->state = TESTIMONY_NONE;
}

static void watch_signals(const struct testimony *testimony)
{
    witness.watched = FAULTS | (testimony->watches & NEEDS_TRAPS ? BIT(SIGSYS) : 0);
    if (testimony->extra_signal > 0 && testimony->extra_signal < NSIG)
        witness.watched |= BIT(testimony->extra_signal);
    witness_add_stack();
    for (int signal = 1; signal < NSIG; signal++)
        if (witness_watches(signal))
            set_handler(signal, on_signal);

    if (testimony->watches & WATCH_PINNED)
        traps_ignore_sigaction(witness.watched);
    else if (testimony->watches & WATCH_SIGACTION)
        traps_add_sigaction(witness.watched);
    else if (testimony->watches & NEEDS_TRAPS)
        traps_ignore_sigaction(BIT(SIGSYS));
    if (testimony->watches & (WATCH_SIGACTION | WATCH_EXIT))
        traps_add(__NR_exit_group);
}

struct testimony *witness_open(void)
{
    long mapped = sys(mmap, NULL, sizeof *witness.testimony, PROT_READ | PROT_WRITE, MAP_SHARED,
                      WITNESS_FD, TESTIMONY_OFFSET);
    if (mapped < 0)
        return NULL;
    witness.testimony = (struct testimony *)mapped;
    if (!witness.testimony->first_pid)
        witness.testimony->first_pid = (int32_t)sys(getpid);

    watch_signals(witness.testimony);
    if (witness.testimony->watches & WATCH_MEMORY)
        sampler_open(witness.testimony);
    return witness.testimony;
}

bool witness_watches(int signal)
{
    return signal > 0 && signal < NSIG && witness.watched & BIT(signal);
}

struct sigaction *witness_wish(int signal)
{
    return &witness.wishes[signal];
}

void *witness_add_stack(void)
{
    long mapped = sys(mmap, NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, OUR_MARK);
    if (mapped < 0)
        return NULL;
    stack_t stack = {.ss_sp = (void *)mapped, .ss_size = SIGNAL_STACK_BYTES};
    sys(sigaltstack, &stack);
    return stack.ss_sp;
}

void witness_drop_stack(void *stack)
{
    stack_t none = {.ss_flags = SS_DISABLE};
    if (stack && sys(sigaltstack, &none) == 0)
        sys(munmap, stack, SIGNAL_STACK_BYTES);
}

void witness_note_exit(void)
{
    stack_t stack = {0};
    sys(sigaltstack, NULL, &stack);
    if (witness.testimony && is_ours(witness.testimony) && !(stack.ss_flags & SS_ONSTACK))
        witness.testimony->state = TESTIMONY_NONE;
}
