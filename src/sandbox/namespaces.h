// The sandbox's namespaces. Making them takes milliseconds and entering them microseconds, so they
// are made once and kept by their descriptors.
#pragma once

#include "sandbox/sandbox.h"

// Fills in `spaces` and adds MEANS_NAMESPACES, if the kernel lets us. A refusal is no error.
bool spaces_open(struct sandbox *sandbox, struct error *error);
void spaces_close(struct sandbox *sandbox);

// Moves this process into the namespaces, given copies of their descriptors.
// Failure leaves the cause in errno.
bool spaces_enter(const struct sandbox *sandbox, const int descriptors[SPACE_COUNT]);
