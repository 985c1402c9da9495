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

// Calls `function` in a short-lived process in the namespaces, which shares our memory and
// descriptors but not our working directory. Failure leaves the cause in errno.
bool spaces_call(const struct sandbox *sandbox, bool (*function)(void *context), void *context);

// Gives the processes that start from now on a network of their own, if they had none.
bool spaces_add_network(struct sandbox *sandbox, struct error *error);
