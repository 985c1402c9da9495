// The parts of a file's name.
#pragma once

// What follows the last dot of the last component, if it could name a format; else "".
const char *path_extension(const char *path);
