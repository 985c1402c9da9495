// Recognises the input among the guest's values.
#pragma once

#include "exec/observed_calls.h"
#include "runtime/guest.h"

// The offset of a descriptor that is open on the input. Negative for any other.
int64_t calls_input_offset(struct guest *guest, uint64_t fd);

// Gives an enum holding for each argument of the function that the thread is entering.
void calls_classify_arguments(const struct thread *thread, uint8_t arguments[OBSERVED_ARGUMENTS]);
