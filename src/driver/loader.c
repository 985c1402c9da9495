// The driver as a program that maps a static one beside itself, and hands over its own stack.
#include "crash_handler/static_program.h"
#include "driver/driver.h"

static uint64_t program_bias;

static uint64_t find_bias(const char *module)
{
    (void)module;
    return program_bias;
}

uint64_t load_target(uint64_t *stack)
{
    process_begin((int)stack[0], (char **)stack + 1);
    uint64_t entry = static_program_load(plan_text(plan.target), stack, &program_bias);
    process.find_bias = find_bias;
    process.malloc = (void *(*)(size_t))process_locate(plan.malloc);
    process.fopen = (void *(*)(const char *, const char *))process_locate(plan.fopen);
    process.fflush = (int (*)(void *))process_locate(plan.fflush);
    input_offer_start();
    hook_set(plan.start_input ? plan.callees[0] : plan.main);
    return entry;
}
