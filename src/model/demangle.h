// The names of functions as people write them.
#pragma once

// Without a symbol's version, and demangled if the machine has a C++ run-time. The caller frees it.
char *demangle(const char *symbol);
