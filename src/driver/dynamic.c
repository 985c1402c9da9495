// What the two forms with a libc share.
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/driver.h"

struct search {
    const char *path;
    uint64_t bias;
};

// The program comes first.
static int match_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    char resolved[PATH_BYTES];
    search->bias = module->dlpi_addr;
    return !*search->path ||
           (!string_equal(module->dlpi_name, DRIVER_PATH) &&
            realpath(module->dlpi_name, resolved) && string_equal(resolved, search->path));
}

static uint64_t find_bias(const char *path)
{
    struct search search = {path, 0};
    if (!dl_iterate_phdr(match_module, &search))
        process_give_up("", path, " is not loaded this time; add it to AFL_PRELOAD");
    return search.bias;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's names
__attribute__((weak, visibility("default"))) void __msan_unpoison(const void *memory, size_t size);
__attribute__((weak, visibility("default"))) void __msan_unpoison_param(size_t count);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// MemorySanitizer sees neither our system calls nor the arguments that we pass.
static void mark_initialised(const void *memory, size_t size)
{
    __msan_unpoison(memory, size);
    if (__msan_unpoison_param)
        __msan_unpoison_param(MAX_INTEGERS + MAX_REALS);
}

void process_begin_dynamic(int argc, char **argv)
{
    process_begin(argc, argv);
    process.find_bias = find_bias;
    process.malloc = malloc;
    process.free = free;
    process.fdopen = (void *(*)(int, const char *))fdopen;
    process.fflush = (int (*)(void *))fflush;
    process.dlopen = dlopen;
    process.mark_initialised = __msan_unpoison ? mark_initialised : NULL;
}
