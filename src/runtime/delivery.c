#include "runtime/delivery.h"

#include <sys/ucontext.h>

#include "runtime/client.h"
#include "runtime/guest.h"
#include "runtime/undecoded.h"
#include "runtime/view.h"

enum {
    RED_ZONE_BYTES = 128,
    MAX_HANDLER_DEPTH = 1 << 20, // bytes of stack that a handler may use on its way to exit
    USER_FLAGS = 0x40cd5,        // the status flags, DF and AC
    DEFAULT_MXCSR = 0x1f80,
    XSAVE_SIZE_OFFSET = 468, // of _fpx_sw_bytes.extended_size, in a frame's XSAVE area
};

// The kernel's struct ucontext, which is shorter than libc's.
struct context {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
};

// The kernel's struct rt_sigframe.
struct frame {
    uint64_t return_address;
    struct context context;
    siginfo_t info;
};

const struct point *delivery_point_before(uint64_t host)
{
    const struct cache *cache = &SHARED->cache;
    if (host - (uint64_t)cache->hot >= sizeof cache->hot)
        return NULL;
    uint32_t low = 0, high = atomic_load_explicit(&cache->point_count, memory_order_acquire);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (cache->points[middle].host <= host)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &cache->points[low - 1] : NULL;
}

// Writes the frame for a guest whose state is `context`. Gives its address, or 0 if it faults.
static uint64_t push_frame(const struct thread *thread, const struct signal_action *action,
                           const siginfo_t *info, const struct context *context)
{
    uint64_t rsp = (uint64_t)context->machine.gregs[REG_RSP];
    struct frame frame = {action->restorer, *context, *info};
    frame.context.stack = signals_stack_at(thread, rsp);
    const struct thread_signals *signals = &thread->task->signals;
    frame.context.mask = signals->has_call_mask ? signals->blocked_after_call : signals->blocked;

    uint64_t top = rsp - RED_ZONE_BYTES;
    if ((action->flags & SA_ONSTACK) && frame.context.stack.ss_flags == 0)
        top = (uint64_t)frame.context.stack.ss_sp + frame.context.stack.ss_size;
    const uint8_t *vectors = (const uint8_t *)context->machine.fpregs;
    uint32_t size = *(const uint32_t *)(vectors + XSAVE_SIZE_OFFSET);
    uint64_t vectors_at = (top - size) & ~63UL;
    uint64_t frame_at = ((vectors_at - sizeof frame) & ~15UL) - sizeof(uint64_t);
    frame.context.machine.fpregs = (fpregset_t)vectors_at;

    bool faulted = copy_out(vectors_at, vectors, size) || copy_out(frame_at, &frame, sizeof frame);
    return faulted ? 0 : frame_at;
}

// `context` holds the guest's own state, and is changed so that our return enters its handler.
static void enter_handler(struct thread *thread, const siginfo_t *info, struct context *context)
{
    int number = info->si_signo;
    struct signal_action action = thread->actions->of[number];
    uint64_t frame = push_frame(thread, &action, info, context);
    if (!frame)
        signals_die(thread, SIGSEGV);
    thread->task->signals.has_call_mask = false;

    if ((CRASH_SIGNALS & SIGNAL_BIT(number)) && (info->si_code > 0 || number == SIGABRT)) {
        thread->task->signals.crash.frame = frame;
        thread->task->signals.crash.number = number;
        thread->task->signals.crash.blocks = !(action.flags & SA_NODEFER);
    }
    thread->task->signals.blocked |=
        action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
    if (action.flags & SA_RESETHAND)
        signals_set_action(thread, number, (struct signal_action){0});

    greg_t *regs = context->machine.gregs;
    const struct frame *pushed = (const struct frame *)frame;
    NOTIFY_CLIENTS(enter_handler, thread, (uint64_t)&pushed->context, (uint64_t)regs[REG_RIP]);
    regs[REG_RSP] = (greg_t)pushed;
    regs[REG_RDI] = number;
    regs[REG_RSI] = (greg_t)&pushed->info;
    regs[REG_RDX] = (greg_t)&pushed->context;
    regs[REG_RAX] = 0;
    regs[REG_EFL] &= ~DIRECTION_FLAG;
    context->machine.fpregs->mxcsr = DEFAULT_MXCSR;
    thread->regs.rcx = (uint64_t)regs[REG_RCX];
    thread_jump(thread, action.handler);
    regs[REG_RIP] = (greg_t)thread->resume;
}

static void deliver_fault(struct thread *thread, siginfo_t *info, struct context *context)
{
    greg_t *regs = context->machine.gregs;
    uint64_t host = (uint64_t)regs[REG_RIP];
    const struct point *point = delivery_point_before(host);
    int number = info->si_signo;
    view_note_fault(thread->guest, (uint64_t)info->si_addr);
    if (number == SIGSEGV && info->si_code == SEGV_ACCERR &&
        memory_is_unmapped(thread->guest, (uint64_t)info->si_addr)) {
        info->si_code = SEGV_MAPERR;
        thread->guest->used_closed_pages = true;
    }
    if (point)
        NOTIFY_CLIENTS(interrupted, point->guest);
    if (point) {
        if (point->borrowed != NO_REGISTER && point->borrowed != POINT_UNDECODED &&
            host != point->host)
            regs[context_index(point->borrowed)] = (greg_t)thread->spill;
        regs[REG_RIP] = (greg_t)point->guest;
        if ((uint64_t)info->si_addr == host)
            info->si_addr = (void *)point->guest;
    } else if (host >= (uint64_t)resume_guest && host < (uint64_t)resume_guest_end) {
        regs[REG_RIP] = (greg_t)thread->resume; // a jump to a non-canonical address
    } else if (range_holds(RUNTIME_WINDOW, host)) {
        signals_die(thread, number); // a signal frame that the guest has wrecked
    }
    NOTIFY_CLIENTS(signalled, thread, info, regs);
    if (!signals_has_handler(thread->actions, number) ||
        (thread->task->signals.blocked & SIGNAL_BIT(number)))
        signals_die(thread, number);

    greg_t stepping = (greg_t)thread->step;
    regs[REG_EFL] &= ~stepping;
    enter_handler(thread, info, context);
    regs[REG_EFL] |= stepping;
    if (!stepping)
        context->mask = signals_kernel_mask(thread);
}

// Delivers the pending signal if the guest is between two instructions. If not, arranges to be
// called again: by single steps in translated code, or as the runtime returns to it.
static void advance_pending(struct thread *thread, struct context *context)
{
    greg_t *regs = context->machine.gregs;
    uint64_t host = (uint64_t)regs[REG_RIP];
    const struct point *point = delivery_point_before(host);
    bool resuming = host >= (uint64_t)resume_guest && host < (uint64_t)resume_guest_end;
    bool stepping = regs[REG_EFL] & TRAP_FLAG;

    regs[REG_EFL] &= ~TRAP_FLAG;
    if (point && point->host == host) {
        thread->step = 0;
        regs[REG_RIP] = (greg_t)point->guest;
        if (signals_has_handler(thread->actions, thread->pending.si_signo)) {
            NOTIFY_CLIENTS(interrupted, point->guest);
            enter_handler(thread, &thread->pending, context);
        } else {
            regs[REG_RIP] = (greg_t)host;
        }
        context->mask = signals_kernel_mask(thread);
    } else if (resuming && !stepping) {
        regs[REG_RIP] = (greg_t)resume_guest;
    } else if (host >= (uint64_t)forward_check && host <= (uint64_t)forward_syscall) {
        regs[REG_RIP] = (greg_t)forward_interrupted;
    } else if (resuming || !range_holds((struct range){RUNTIME_IMAGE, RUNTIME_STATE}, host)) {
        regs[REG_EFL] |= TRAP_FLAG;
    }
}

void delivery_catch(int number, siginfo_t *info, void *raw_context)
{
    struct context *context = raw_context;
    greg_t *rip = &context->machine.gregs[REG_RIP];
    struct thread *thread;
    __asm__("mov %%gs:%c1, %0" : "=r"(thread) : "i"(GS_SELF));
    bool fault = (FAULT_SIGNALS & SIGNAL_BIT(number)) && info->si_code > 0;

    if (fault && undecoded_absorbs(thread, delivery_point_before((uint64_t)*rip), info,
                                   context->machine.gregs))
        return;
    if (number == SIGTRAP && info->si_code == TRAP_TRACE && thread->step) {
        advance_pending(thread, context);
    } else if (fault && *rip == (greg_t)copy_guarded_move) {
        *rip = (greg_t)copy_guarded_done;
    } else if (fault) {
        deliver_fault(thread, info, context);
    } else if (thread->task->signals.blocked & ~signals_kernel_mask(thread) & SIGNAL_BIT(number)) {
        thread->task->signals.held |= SIGNAL_BIT(number);
    } else if (signals_has_handler(thread->actions, number)) {
        thread->pending = *info;
        pending_name_sender(thread->guest, &thread->pending);
        thread->step = TRAP_FLAG;
        context->mask = ~FAULT_SIGNALS; // one at a time
        advance_pending(thread, context);
    } else if (thread->actions->of[number].handler == (uint64_t)SIG_DFL) {
        signals_die(thread, number);
    }
}

long delivery_return(struct thread *thread, struct syscall *call)
{
    (void)call;
    struct context context;
    if (copy_in(&context, thread->regs.rsp, sizeof context))
        signals_die(thread, SIGSEGV);
    if (signals_block(thread, context.mask))
        return SYSCALL_INTERRUPTED;

    if (thread->regs.rsp == thread->task->signals.crash.frame + offsetof(struct frame, context))
        thread->task->signals.crash.frame = 0;

    const greg_t *regs = context.machine.gregs;
    for (size_t i = 0; i < COUNT_OF(thread->regs.by_number); i++)
        thread->regs.by_number[i] = (uint64_t)regs[context_index(i)];
    thread->regs.flags = (uint64_t)regs[REG_EFL] & USER_FLAGS;
    if (context.machine.fpregs)
        vectors_load(context.machine.fpregs);
    thread_jump(thread, (uint64_t)regs[REG_RIP]);
    return SYSCALL_NO_RESULT;
}

// A handler that left by longjmp has left no word of it. But then the stack has been unwound past
// its frame, or the frame written over, or the signal unblocked.
void delivery_note_exit(const struct thread *thread)
{
    uint64_t frame = thread->task->signals.crash.frame;
    int number = thread->task->signals.crash.number, in_frame = 0;
    if (!frame || frame - thread->regs.rsp > MAX_HANDLER_DEPTH)
        return;
    copy_in(&in_frame, frame + offsetof(struct frame, info.si_signo), sizeof in_frame);
    bool unblocked =
        thread->task->signals.crash.blocks && !(thread->task->signals.blocked & SIGNAL_BIT(number));
    if (in_frame == number && !unblocked)
        SHARED->results.notes.crash_signal = (uint8_t)number;
}
