// What afl-cc leaves in an executable, found as afl-fuzz finds it: by searching for strings.
#pragma once

#include <stdbool.h>

struct afl_build {
    bool instrumented;
    bool persistent; // __AFL_LOOP: one child takes many inputs
    bool deferred;   // __AFL_INIT: the program starts the fork server itself
    bool sanitized;
    bool has_driver; // for a libFuzzer harness: from a shell, it runs the files that it is given
};

// All false for a file that cannot be read.
struct afl_build afl_build_inspect(const char *path);
