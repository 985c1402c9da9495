// A dialogue as lines of printable ASCII. A part starts with "> " if the target was sent it, or
// with "< " if the target wrote it, and its further lines start with spaces.
#pragma once

#include "base/input.h"

// The caller frees both.
char *dialogue_text(struct input dialogue);
// The first lines of the last few parts of such a text.
char *dialogue_text_shorten(const char *text);
