// The executor that adds nothing: one execve of the untouched program for each input, no edges.
#pragma once

#include "exec/executor.h"
#include "sandbox/scratch.h"

struct executor *native_open(const char *path, struct scratch *scratch, uint64_t memory_limit_mb);
