// The sandbox's Landlock rules.
#pragma once

#include "sandbox/sandbox.h"

// The MEANS_LANDLOCK bits that this kernel offers, but for those in `without`.
unsigned landlock_means(unsigned without);

// From here on, only the sandbox's places, /dev/null, /dev/zero, /dev/full and the present stdout
// and stderr can be written. Failure leaves the cause in errno.
bool landlock_enter(const struct sandbox *sandbox);
