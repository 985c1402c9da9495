// The code that compilers and linkers add to a module, and that no input steers.
#pragma once

#include "model/cfg/cfg.h"

// Says for each block whether it is such code. The caller frees the result.
bool *compiler_code_find(const struct cfg *cfg);
