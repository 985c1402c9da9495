// What made a run a crash, as words that follow "by" or "with".
#pragma once

#include <stdio.h>
#include <string.h>

#include "exec/executor.h"

struct crash_text {
    char text[64];
};

static inline struct crash_text crash_text(enum crash_kind kind, int signal, int exit_status)
{
    struct crash_text words;
    if (kind == CRASH_SIGNAL)
        snprintf(words.text, sizeof words.text, "signal %d (%s)", signal, strsignal(signal));
    else if (kind == CRASH_EXIT)
        snprintf(words.text, sizeof words.text, "exit status %d", exit_status);
    else
        snprintf(words.text, sizeof words.text, "%s",
                 kind == CRASH_PANIC ? "a panic" : "too much memory");
    return words;
}
