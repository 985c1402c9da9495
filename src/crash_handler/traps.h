// Seccomp filters that turn the target's system calls into SIGSYS, for the crash handler to serve.
// They last across exec, and kill a thread that has the signal blocked.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    OUR_MARK = 0x7a7a7074, // an unused fifth or sixth argument, by which filters know our own calls
};

void traps_add(uint32_t call);
// For the calls of mmap that name no file.
void traps_add_anonymous_mmap(void);
// For the signals in the set, where bit N-1 stands for signal N.
void traps_add_sigaction(uint64_t signals);
// Likewise, but the call succeeds without a signal and without effect.
void traps_ignore_sigaction(uint64_t signals);

bool is_trap(const siginfo_t *info);
