#include "model/demangle.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void drop_rust_hash(char *name)
{
    enum {
        DIGITS = 16
    };
    char *last = strrchr(name, ':');
    if (last && last > name && last[1] == 'h' && strspn(last + 2, "0123456789abcdef") == DIGITS &&
        !last[2 + DIGITS])
        last[-1] = '\0';
}

char *demangle(const char *symbol)
{
    static char *(*cxa_demangle)(const char *, char *, size_t *, int *);
    char *bare = format_string("%.*s", (int)strcspn(symbol, "@"), symbol);
    if (strncmp(bare, "_Z", 2) != 0)
        return bare;
    void *run_time = cxa_demangle ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    if (run_time)
        cxa_demangle = dlsym(run_time, "__cxa_demangle");
    char *plain = cxa_demangle ? cxa_demangle(bare, NULL, NULL, NULL) : NULL;
    if (!plain)
        return bare;
    free(bare);
    drop_rust_hash(plain);
    return plain;
}
