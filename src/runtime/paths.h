// System calls that take a path: the input's is served from memory, /proc/self/exe is the target
// and not the runtime, and whatever may write on disk marks the scratch directory for sweeping.
#pragma once

#include "runtime/thread.h"

// Whether paths_serve knows this system call.
bool paths_knows(long number);
long paths_serve(struct thread *thread, struct syscall *call);
// The working directory may have changed.
void paths_note_directory(struct guest *guest);
// The address of the path in the call that the registers hold, or 0.
uint64_t paths_first_path(const struct registers *regs);
// Whether the guest's string at `address` is a spelling of /proc/self/exe.
bool paths_means_executable(struct guest *guest, uint64_t address);
