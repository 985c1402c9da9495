// Under WATCH_MEMORY, keeps samples of the blocks that are in use. Each byte has the same chance to
// be sampled, so a place has as much of the weight as it holds of the memory.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "abi/crash_dump.h"

void sampler_open(struct crash_dump *dump);

// Counts a new block, and says whether it is to be given to sampler_add.
bool sampler_wants(uint64_t size);
void sampler_add(uint64_t address, uint64_t size, const greg_t *registers);
void sampler_forget(uint64_t address);

// For a static program, whose malloc we cannot stand in front of: the blocks are those that it has
// from the kernel. sampler_serve makes such a call, and gives its result.
void sampler_trap_calls(void);
long sampler_serve(int call, const greg_t *registers);

// If the signal is from our timer, measures the blocks and gives true.
bool sampler_take_tick(const siginfo_t *info);
