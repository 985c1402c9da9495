// Signals that the guest sends itself, or that its timers send. They wait here, not in the kernel,
// until a thread of the scheduler's can take them.
#pragma once

#include "runtime/signals.h"

struct pending_signal {
    struct pending_signal *next;
    const struct task *target; // NULL for the whole process
    siginfo_t info;
};

void pending_add(struct guest *guest, const struct task *target, const siginfo_t *info);
// Those that the thread could take, if it did not block them.
uint64_t pending_set(const struct thread *thread);
// Removes the first of those that is in `wanted`. False if there is none.
bool pending_take(struct thread *thread, uint64_t wanted, siginfo_t *info);
// Drops these signals: all of them, or only those for one thread.
void pending_discard(struct guest *guest, uint64_t set, const struct task *target);

// That of the signal which the thread is to take next, or NULL.
const struct signal_action *pending_next_action(struct thread *thread);
// Has the thread enter that handler at its next instruction.
void pending_deliver(struct thread *thread);
// In a signal from the kernel, gives our own process the id that the guest knows it by.
void pending_name_sender(const struct guest *guest, siginfo_t *info);
// Hands them all to the kernel.
void pending_release(struct guest *guest);

// kill, tkill, tgkill and the calls that queue a signal.
long pending_send(struct thread *thread, struct syscall *call);
// pause and rt_sigsuspend.
long pending_suspend(struct thread *thread, struct syscall *call);
// rt_sigtimedwait.
long pending_await(struct thread *thread, struct syscall *call);
