// The limits that the supervisor keeps by looking, since no resource limit can: RLIMIT_NPROC does
// not bind root, and RLIMIT_AS and RLIMIT_DATA count the terabytes that a sanitizer reserves.
#pragma once

#include <stdint.h>

#include "sandbox/sandbox.h"

enum {
    // Milliseconds between looks. A core fills some 100 MB or starts some 500 processes in that
    // time.
    FLOOD_CHECK_MS = 50
};

enum flood {
    FLOOD_NONE,
    FLOOD_TASKS,
    FLOOD_MEMORY,
    FLOOD_FILES,
};

// Which limit our descendants have passed, if any.
enum flood flood_check(const struct sandbox *sandbox);

bool flood_limits_memory(const struct sandbox *sandbox);
// What our descendants have resident. A page counts once for each that shares it.
uint64_t flood_memory_kb(void);

// What happened and what to do about it, for the user; NULL for FLOOD_NONE.
const char *flood_message(enum flood flood);
