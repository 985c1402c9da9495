// A running thread, and the context switch between translated code and the runtime
// (context_switch.S).
//
// The runtime is compiled without vector registers, so the guest's stay where they are.
#pragma once

#include <sys/ucontext.h>

#include "abi/gs.h"
#include "runtime/task.h"
#include "runtime/vectors.h"

enum {
    DIRECTION_FLAG = 0x400,
    SYSCALL_INSTRUCTION_BYTES = 2,
    CLIENT_REGISTER_BYTES = 3 << 10,
};

struct registers {
    uint64_t flags;
    union {
        struct {
            uint64_t rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15;
        };
        uint64_t by_number[16];
    };
};

static inline void registers_to_context(const struct registers *regs, greg_t *context)
{
    for (size_t i = 0; i < COUNT_OF(regs->by_number); i++)
        context[context_index(i)] = (greg_t)regs->by_number[i];
    context[REG_EFL] = (greg_t)regs->flags;
}

// What one client knows of a thread's registers. It goes wherever they do.
struct client_registers {
    uint64_t in_use; // while this is 0, the data mean nothing
    uint8_t data[CLIENT_REGISTER_BYTES];
};

// A thread's registers, while it is not running.
struct saved_thread {
    struct registers regs;
    uint64_t spill, target, resume, fs_base;
    void *client_state;
    uint64_t client_temp;
    struct client_registers client_registers;
    struct vectors vectors;
};

// A thread of the kernel's, which runs one of the guest's at a time.
struct thread {
    uint64_t spill, target, exit, resume; // see gs.h
    void (*enter)(void);
    struct thread *self;
    void *stack_top;
    volatile uint64_t step;
    struct registers regs; // the guest's, while the runtime is running
    void *client_state;
    uint64_t client_temp;
    uint32_t ticks, accesses;
    struct client_registers client_registers;

    struct guest *guest;
    struct signal_actions *actions; // shared, or not, as clone's flags say
    struct task *task;
    siginfo_t pending;  // while `step` is set
    uint32_t undecoded; // the host address of the point whose bytes the CPU is trying, or 0

    _Alignas(16) uint8_t stack[96 << 10];
    uint8_t signal_stack[64 << 10];
};

_Static_assert(offsetof(struct thread, spill) == GS_SPILL, "gs.h");
_Static_assert(offsetof(struct thread, target) == GS_TARGET, "gs.h");
_Static_assert(offsetof(struct thread, exit) == GS_EXIT, "gs.h");
_Static_assert(offsetof(struct thread, resume) == GS_RESUME, "gs.h");
_Static_assert(offsetof(struct thread, enter) == GS_ENTER, "gs.h");
_Static_assert(offsetof(struct thread, self) == GS_SELF, "gs.h");
_Static_assert(offsetof(struct thread, stack_top) == GS_STACK, "gs.h");
_Static_assert(offsetof(struct thread, step) == GS_STEP, "gs.h");
_Static_assert(offsetof(struct thread, regs.flags) == GS_FLAGS, "gs.h");
_Static_assert(offsetof(struct thread, regs.rax) == GS_REGS, "gs.h");
_Static_assert(offsetof(struct thread, client_state) == GS_CLIENT_STATE, "gs.h");
_Static_assert(offsetof(struct thread, client_temp) == GS_CLIENT_TEMP, "gs.h");
_Static_assert(offsetof(struct thread, ticks) == GS_TICKS, "gs.h");
_Static_assert(offsetof(struct thread, accesses) == GS_ACCESSES, "gs.h");
_Static_assert(offsetof(struct thread, client_registers) == GS_CLIENT_REGISTERS, "gs.h");

// Makes `thread` the calling kernel thread's own: its %gs and its stack for signals.
void thread_adopt(struct thread *thread);
// Makes the guest go on at any of its addresses, with the registers as they now are.
void thread_jump(struct thread *thread, uint64_t address);
void thread_save(const struct thread *thread, struct saved_thread *saved);
void thread_load(struct thread *thread, const struct saved_thread *saved);
// All but the vector registers.
void thread_load_registers(struct thread *thread, const struct saved_thread *saved);
// Deals with thread->exit. Called by enter_runtime.
void thread_exited_cache(struct thread *thread);

// A system call of the guest's.
struct syscall {
    long number;
    uint64_t arg[6];
};

// From context_switch.S.

void enter_runtime(void);
_Noreturn void resume_guest(void);
// Makes a call that may block. If a signal for the guest comes first, gives SYSCALL_INTERRUPTED.
long forward(const struct syscall *call);
// Makes a clone call whose child runs start(child) on the child's runtime stack.
long clone_thread(const struct syscall *call, struct thread *child, void (*start)(struct thread *));
// Copies to or from the guest. Gives the number of bytes that a fault left uncopied.
size_t copy_guarded(void *to, const void *from, size_t size);
void return_from_signal(void);

// The places in context_switch.S that a signal needs to know about.
extern const char resume_guest_end[], forward_check[], forward_syscall[], forward_interrupted[],
    copy_guarded_move[], copy_guarded_done[];

// Copies up to the first page that cannot be read, and gives the size.
uint32_t copy_readable(void *to, uint64_t from, size_t room);

// These give 0 or -EFAULT.
static inline long copy_in(void *to, uint64_t from, size_t size)
{
    return copy_guarded(to, (const void *)from, size) ? -EFAULT : 0;
}

static inline long copy_out(uint64_t to, const void *from, size_t size)
{
    return copy_guarded((void *)to, from, size) ? -EFAULT : 0;
}
