// For the preloaded crash handler, which stands in front of some of libc's functions.
#pragma once

#include <dlfcn.h>

#define EXPORTED   __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
