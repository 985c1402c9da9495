// The driver as a library for LD_PRELOAD.
#include "crash_handler/interpose.h"
#include "driver/driver.h"

// The program's children are no targets. Loaders pass over an empty item of the list.
static void leave_environment(void)
{
    for (char **variable = process.environment; *variable; variable++)
        for (char *at = *variable; string_after(*variable, "LD_PRELOAD=") && *at; at++)
            if (string_after(at, DRIVER_PATH))
                memset(at, ':', sizeof DRIVER_PATH - 1);
}

static int run_plan(int argc, char **argv)
{
    (void)argc, (void)argv;
    driver_run(&(struct arguments){0});
}

typedef int main_function(int argc, char **argv);

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libc's name
EXPORTED int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini,
                               void *loader_fini, void *stack_end);

// The program's constructors run in there.
int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end)
{
    process_begin_dynamic(argc, argv);
    leave_environment();
    if (plan.start_input) {
        input_offer_start();
        hook_set(plan.callees[0]);
    }
    return NEXT(__libc_start_main)(plan.start_input ? main : run_plan, argc, argv, init, fini,
                                   loader_fini, stack_end);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
