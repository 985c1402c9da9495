// The run-time libraries, where they are linked into a program.
#pragma once

#include "model/image.h"

// By a function's symbol: whether it is of the C or C++ run-time, or of Rust's standard library.
bool run_time_has(const char *name);
bool run_time_is_rust(const char *name);

// The address from which on the code of a static program is glibc's; 0 if that is unknown.
uint64_t run_time_start(const struct image *image);
