// The sandbox's seccomp filter. It looks at no argument of an ordinary system call, so the kernel
// (from Linux 5.11) lets those through without running it.
#pragma once

#include "sandbox/sandbox.h"

enum {
    SYSCALL_FCHMODAT2 = 452 // Debian 12's headers lack it
};

// MEANS_SECCOMP and MEANS_SUPERVISOR, as far as this kernel offers them and `without` does not.
unsigned filter_means(unsigned without);

// Sets `sandbox->filter` for the means in use, which must be final. sandbox_close frees it.
bool filter_build(struct sandbox *sandbox, struct error *error);

// Under MEANS_SUPERVISOR, sets `listener`. Failure leaves the cause in errno.
bool filter_enter(const struct sandbox *sandbox, int *listener);
