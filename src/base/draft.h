// Text that is put together with stdio in memory, to be written in one piece.
#pragma once

#include <stdio.h>

struct draft {
    FILE *out;
    char *text;
    size_t size; // valid once finished, or flushed
};

// The draft must not move until it is finished.
FILE *draft_open(struct draft *draft);
// The caller frees the text.
char *draft_finish(struct draft *draft);
