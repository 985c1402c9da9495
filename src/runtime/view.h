// A read-only mmap of the input, without a system call or a page fault.
//
// One window is always mapped, and we write to it by another address. The guest's mapping ends
// where the window does, so reading past its last page faults.
//
// So should reading it after munmap, but closing the window and opening it again would double the
// time of a short run. So a campaign closes it only in a sample of its runs, until that has made
// one fault.
#pragma once

#include "runtime/thread.h"

enum {
    VIEW_BYTES = INPUT_WINDOW_END - INPUT_WINDOW
};

struct view_window {
    bool closed;
    uint32_t unchecked; // how many more times munmap may leave it open
};

void view_open(struct guest *guest);

// Shows `size` bytes in a mapping of `length`, a multiple of the page size. Gives its address, or 0
// if the window cannot be used.
uint64_t view_show(struct guest *guest, const uint8_t *data, size_t size, size_t length);

// For munmap, mprotect, madvise and mremap. True if the call has been dealt with. If not, what it
// names is an ordinary mapping now.
bool view_absorbs(struct guest *guest, const struct syscall *call);

// For every fault of the guest's.
void view_note_fault(struct guest *guest, uint64_t address);
