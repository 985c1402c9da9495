// The message with which a run-time library ends the program. Nothing else on a target's stderr is
// ever quoted, since reports are passed on.
#pragma once

#include "triage/diagnosis.h"

// Any bytes but NUL.
struct fatal_message {
    char quote[256];     // empty if there is no such message
    char assertion[256]; // the place and the text of one that failed; or empty
    enum bug_kind kind;
    size_t depth; // glibc's frames between abort and the program, for where no symbol shows them
};

struct fatal_message fatal_message_find(const char *errors);
