// The executor that adds nothing: one execve of the untouched program for each input, no edges.
#pragma once

#include "exec/back_end.h"

struct executor *native_open(const struct executor_setup *setup);
