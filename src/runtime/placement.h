// Has a native dynamic loader put each library where the fuzzer says. Left to the kernel, libc
// would lie among the traced libraries and be traced with them, for most CPUs have only two address
// filters. And a plugin would take the addresses of one that was unloaded, within one trace.
#pragma once

#include "runtime/bare.h"

// Changes our copy of the loader, which lies in `loader` and has not yet run.
void placement_open(struct range loader);

// From context_switch.S: stands in for the loader's `syscall`, and calls placement_mmap.
void placement_system_call(void);
long placement_mmap(long address, long length, long protection, long flags, long fd, long offset);
