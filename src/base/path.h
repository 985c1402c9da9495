// The parts of a file's name.
#pragma once

#include <stdbool.h>

// What follows the last dot of the last component, if it could name a format; else "".
const char *path_extension(const char *path);
// The length of the path without that extension and its dot.
int path_stem_length(const char *path);
// Whether it ends in a dot and this, which may be any text.
bool path_has_extension(const char *path, const char *extension);
