// What Go's run-time prints of a panic or a fatal error, under GOTRACEBACK=crash.
#pragma once

#include "triage/diagnosis.h"

enum {
    TRACEBACK_MAX_FRAMES = 100 // all that it prints of one goroutine
};

struct traceback_frame {
    struct source_line source;
    uint64_t address; // 0 if it was inlined into the next
};

// Any bytes but NUL.
struct traceback {
    char message[256];
    struct traceback_frame frames[TRACEBACK_MAX_FRAMES]; // of the goroutine that is to blame
    size_t count;                                        // at least 1
    size_t raiser;  // the first frame outside the run-time, past any panic that is handled there
    size_t culprit; // from there, the first outside the standard library
};

// False if there is none.
bool traceback_find(struct traceback *traceback, const char *errors);
