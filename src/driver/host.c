// The driver as a program that loads a library.
#include <dlfcn.h>

#include "driver/driver.h"

static const char *remedy_for(const char *complaint)
{
    if (string_contains(complaint, "symbol: __asan_") ||
        string_contains(complaint, "libclang_rt.asan"))
        return "; it needs clang's AddressSanitizer, so set "
               "AFL_PRELOAD=$(clang -print-file-name=libclang_rt.asan-x86_64.so)";
    if (string_contains(complaint, "symbol: __afl_"))
        return "; it was built with afl-cc, so name a program that has AFL's run-time and uses it";
    if (string_contains(complaint, "libc.so: ") || string_contains(complaint, "libc.musl"))
        return "; it was built for musl, so name a musl program that uses it, with --function";
    if (string_contains(complaint, "undefined symbol"))
        return "; put a library that has the symbol in AFL_PRELOAD, or name a program that has it, "
               "or set LD_BIND_LAZY=1 if it is never called";
    return "; name the folder of each library that it needs in LD_LIBRARY_PATH";
}

int main(int argc, char **argv)
{
    process_begin_dynamic(argc, argv);
    if (dlopen(plan_text(plan.target), RTLD_LAZY | RTLD_GLOBAL))
        driver_run(&(struct arguments){0});
    const char *complaint = dlerror();
    process_give_up("cannot load the library: ", complaint, remedy_for(complaint));
}
