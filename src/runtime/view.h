// A read-only mmap of the input, without a system call or a page fault.
//
// One window is always mapped, and we write to it by another address. The guest's mapping ends
// where the window does, so reading past its last page faults. So does reading it after
// munmap, which closes the window until the next mmap.
#pragma once

#include "runtime/thread.h"

void view_open(struct guest *guest);

// Shows `size` bytes in a mapping of `length`, a multiple of the page size. Gives its address, or 0
// if the window cannot be used.
uint64_t view_show(struct guest *guest, const uint8_t *data, size_t size, size_t length);

// For munmap, mprotect, madvise and mremap. True if the call has been dealt with. If not, what it
// names is an ordinary mapping now.
bool view_absorbs(struct guest *guest, const struct syscall *call);
