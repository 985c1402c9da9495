// Tells text from binary data.
#pragma once

#include <stdbool.h>

#include "base/input.h"

// Whether the input is mostly printable.
bool looks_like_text(struct input input);
