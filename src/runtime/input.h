// Reading the input from memory and dropping output, with the results that the kernel would give.
#pragma once

#include "runtime/thread.h"

// Points the guest at the batch's input with this index.
void input_select(struct guest *guest, uint32_t index);

// read, pread64 and readv.
long input_read(struct thread *thread, struct syscall *call);
// write and writev.
long input_write(struct thread *thread, struct syscall *call);
long input_lseek(struct thread *thread, struct syscall *call);
long input_ioctl(struct thread *thread, struct syscall *call);
long input_fadvise(struct thread *thread, struct syscall *call);
long input_fstat(struct thread *thread, struct syscall *call);
// Writes the input's struct stat to the guest's `address`.
long input_stat(struct guest *guest, uint64_t address);
// The same for statx.
long input_statx(struct guest *guest, uint64_t address);
// And for another file in the same directory.
long input_statx_like(const struct stat *plain, uint64_t address);

// Serves an mmap of the input from memory. Gives the address, or 0 if it takes a real file.
uint64_t input_map(struct guest *guest, const struct syscall *call);
