// The driver as a program that loads a library.
#include <dlfcn.h>

#include "driver/driver.h"

int main(int argc, char **argv)
{
    process_begin_dynamic(argc, argv);
    if (!dlopen(plan_text(plan.target), RTLD_LAZY | RTLD_GLOBAL))
        process_give_up("cannot load the library: ", dlerror(),
                        "; name the folder of a library that it needs in LD_LIBRARY_PATH, or the "
                        "file that has a symbol in AFL_PRELOAD, or set LD_BIND_LAZY=1");
    driver_run(&(struct arguments){0});
}
