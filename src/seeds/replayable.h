// AFLNet's replayable files: a little-endian length of 4 bytes and a message, repeated.
#pragma once

#include <stdbool.h>

#include "base/input.h"
#include "seeds/session_writer.h"

// Whether it has messages, none of them empty, and the last ends exactly with the file.
bool is_replayable(struct input file);

// The file must be one.
void replayable_read(struct input file, struct session_writer *session);
