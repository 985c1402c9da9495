// The guest's signal handlers.
//
// The kernel knows only our handler, which runs on a stack of ours. It waits until the guest is at
// an instruction boundary, builds the frame that the kernel would have built, with guest addresses
// in it, and enters the translation of the guest's handler.
#pragma once

#include "runtime/thread.h"

enum {
    SIGNAL_COUNT = 64
};

#define SIGNAL_BIT(number) (1UL << ((number)-1))

// The runtime needs to see these, so the kernel never blocks them, whatever the guest asks.
#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP))

#define CRASH_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT))

// The kernel's struct sigaction.
struct signal_action {
    uint64_t handler, flags, restorer, mask;
};

struct signal_actions {
    struct signal_action of[SIGNAL_COUNT + 1];
    uint64_t changed; // since the snapshot
};

void signals_open(struct thread *thread);
// Until the kernel takes over it blocks nothing, and a signal from outside is held by us.
uint64_t signals_kernel_mask(const struct thread *thread);
void signals_apply_mask(const struct thread *thread);
void signals_set_action(struct thread *thread, int number, struct signal_action action);
void signals_release(const struct thread *thread);
void signals_restore(struct thread *thread);
bool signals_has_handler(const struct signal_actions *actions, int number);
bool signals_is_ignored(const struct signal_actions *actions, int number);

long signals_action(struct thread *thread, struct syscall *call);
long signals_mask(struct thread *thread, struct syscall *call);
long signals_pending(struct thread *thread, struct syscall *call);
long signals_stack(struct thread *thread, struct syscall *call);

// Makes `blocked` the guest's mask. Gives 0 or SYSCALL_INTERRUPTED.
long signals_block(struct thread *thread, uint64_t blocked);
// For a call that waits under the mask at `address`. That ends with the call, or in a handler.
long signals_set_call_mask(struct thread *thread, uint64_t address, uint64_t size);
void signals_end_call_mask(struct thread_signals *signals);
// The guest's signal stack as sigaltstack would report it, when its stack pointer is `rsp`.
stack_t signals_stack_at(const struct thread *thread, uint64_t rsp);
// Ends the process by this signal, without a core dump.
_Noreturn void signals_die(struct thread *thread, int number);
