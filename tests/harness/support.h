// The guests of these tests.
#pragma once

#include <stdint.h>

// Its path, which lasts for a few more calls. Skips the test if it could not be built.
const char *guest(const char *name);

// From the guest's symbols.
uint64_t guest_address(const char *name, const char *symbol);
