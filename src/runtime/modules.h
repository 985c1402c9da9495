// Where files of code are mapped. The fuzzer chooses each one's place, and must hear of any change
// to code that it may have translated.
#pragma once

#include "runtime/thread.h"

// Whether the file that is open as `fd` is a program that can be loaded beside the translations.
bool modules_may_load(long fd);
// The address that the fuzzer keeps for that file.
uint64_t modules_place(long fd, uint64_t length, uint64_t alignment);
// Tells the fuzzer that code from that file has been mapped, and gives its answer.
uint64_t modules_announce_code(long fd, uint64_t address, uint64_t offset, enum mapper mapper);
// Tells it that the guest can now change these bytes, so that translations of them may not hold.
void modules_announce_rewrite(uint64_t address, uint64_t length);

// Whether a module can lie there.
bool modules_may_hold(uint64_t address);
// Whether this mmap may be a loader's, which reserves the addresses of a library.
bool modules_may_reserve(struct thread *thread, const struct syscall *call);
// Has the kernel make the guest's mmap, in the module's place if it is for one.
long modules_map(struct thread *thread, struct syscall *call);
