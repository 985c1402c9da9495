// The parts of a file's name, and the fields in those that AFL gives to findings.
#pragma once

#include <stdbool.h>

// What follows the last dot of the last component, if it could name a format; else "".
const char *path_extension(const char *path);
// The length of the path without that extension and its dot.
int path_stem_length(const char *path);
// Whether it ends in a dot and this, which may be any text.
bool path_has_extension(const char *path, const char *extension);

// Whether the name, which has no folder before it, is like `id:000042,src:000007,op:havoc`.
bool name_is_finding(const char *name);
// The value of such a name's field, up to the end of the name; or NULL. What follows `orig:` is a
// seed's own name, and holds no fields.
const char *name_field(const char *name, const char *key);
