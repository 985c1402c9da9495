// Unloads one plugin and loads another, to which the kernel would give the same addresses.
#include <dlfcn.h>

#include "library.h"

static unsigned halve(unsigned value)
{
    return value / 2;
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"libplugin.so", "libshared.so.1"};
    struct input input = read_input(argc, argv);
    for (size_t i = 0; i < 2; i++) {
        void *plugin = dlopen(names[i], RTLD_NOW);
        EXPECT(plugin);
        __typeof__(library_visit) *visit = dlsym(plugin, "library_visit");
        EXPECT(visit);
        printf("%u\n", visit(&input, halve));
        EXPECT(dlclose(plugin) == 0);
    }
}
