// Follows the plan's steps, and ends the process.
#include <dlfcn.h>
#include <unistd.h>
#include <unwind.h>

#include "driver/driver.h"

enum {
    LARGE_BLOCK_BYTES = 4 << 20
};

// On the stack, which every run writes to anyway.
struct state {
    const struct arguments *kept;
    int input; // a descriptor
    long size; // of the input; negative until it is known
    uint64_t variables[MAX_VARIABLES];
};

static uint64_t callees[MAX_STEPS];

static _Noreturn void finish(int status)
{
    if (plan.flushes && process.fflush)
        process.fflush(NULL);
    for (;;)
        sys(exit_group, status);
}

// The unwinder asks this once no frame within the call has wanted an exception. To throw is how C++
// refuses an input, but for libFuzzer it is a crash, as is a panic of any other language.
int driver_catch(int version, int actions, uint64_t exception_class)
{
    (void)version, (void)actions;
    const uint32_t cxx = 'C' << 16 | '+' << 8 | '+';
    if ((uint32_t)exception_class >> 8 == cxx && !plan.is_libfuzzer)
        finish(DRIVER_THROWN);
    return _URC_CONTINUE_UNWIND;
}

static uint64_t value_of(struct state *state, struct plan_operand operand)
{
    switch (operand.kind) {
    case OPERAND_TEXT:
        return (uint64_t)plan_text(operand.value);
    case OPERAND_VARIABLE:
        return state->variables[operand.value];
    case OPERAND_POINTER:
        return (uint64_t)&state->variables[operand.value];
    default:
        return operand.value;
    }
}

static uint64_t call(struct state *state, const struct plan_step *step)
{
    for (uint64_t left = step->needs; left; left &= left - 1)
        if (!state->variables[__builtin_ctzl(left)])
            return 0;
    struct arguments arguments = *state->kept;
    uint64_t *integer = arguments.integers, *real = arguments.reals;
    for (size_t i = 0; i < step->operand_count; i++) {
        uint64_t *place = step->operands[i].kind == OPERAND_REAL ? real++ : integer++;
        if (step->operands[i].kind != OPERAND_KEPT)
            *place = value_of(state, step->operands[i]);
    }
    return driver_call(callees[step->callee], &arguments);
}

static uint64_t measure_input(struct state *state)
{
    if (state->size < 0)
        state->size = sys(lseek, state->input, 0, SEEK_END);
    return state->size < 0 ? 0 : (uint64_t)state->size;
}

static uint64_t copy_input(struct state *state, bool as_string)
{
    uint64_t size = measure_input(state);
    char *block = input_allocate(size + as_string);
    sys(pread64, state->input, block, size, 0);
    if (as_string)
        block[size] = '\0';
    return (uint64_t)block;
}

static uint64_t take_step(struct state *state, const struct plan_step *step)
{
    switch (step->kind) {
    case STEP_SET:
        return value_of(state, step->operands[0]);
    case STEP_BUFFER:
        return (uint64_t)memset(input_allocate(step->operands[0].value), 0,
                                step->operands[0].value);
    case STEP_CALL:
        return call(state, step);
    case STEP_DATA:
    case STEP_STRING:
        return copy_input(state, step->kind == STEP_STRING);
    case STEP_SIZE:
        return measure_input(state);
    case STEP_PATH:
        return (uint64_t)input_path();
    case STEP_FD:
        return (uint64_t)input_open();
    case STEP_FILE:
    default:
        return (uint64_t)(process.fdopen ? process.fdopen(input_open(), "r")
                                         : process.fopen(input_path(), "r"));
    }
}

// Gives the last one's result.
static uint64_t take_steps(struct state *state, const struct plan_steps *steps)
{
    uint64_t result = 0;
    for (const struct plan_step *step = steps->items; step < steps->items + steps->count; step++)
        result = state->variables[step->variable] = take_step(state, step);
    return result;
}

void driver_run(const struct arguments *kept)
{
    struct state state = {kept, .size = -1};
    if (process.mark_initialised)
        process.mark_initialised(&state, sizeof state);
    input_path(); // which searches only once
    input_find_start();
    for (size_t i = 0; i < plan.callee_count; i++)
        callees[i] = process_locate(plan.callees[i]);
    if (plan.initialize.address)
        driver_call(
            process_locate(plan.initialize),
            &(struct arguments){.integers = {(uint64_t)&process.argc, (uint64_t)&process.argv}});
    take_steps(&state, &plan.once);
    mutator_serve_if_asked();
    // An allocator sets itself up in its first call, which no run should have to repeat. And
    // glibc's maps each large block anew until it has seen one freed, as it has in any long-lived
    // process.
    if (process.free)
        process.free(process.malloc(LARGE_BLOCK_BYTES));
    if (process.malloc)
        process.malloc(1);

    for (long library; (library = process_ask(DRIVER_ENTER, 0, 0));)
        process.dlopen((const char *)library, RTLD_LAZY);
    input_replace_start();
    state.input = input_open();
    uint64_t result = take_steps(&state, &plan.each_run);
    finish(plan.is_libfuzzer && (int)result == -1 ? DRIVER_REJECTED : 0);
}
