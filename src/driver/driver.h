// The driver follows a plan (abi/driver.h) inside the target. It has three forms: a library that is
// preloaded into a dynamic program, a program that loads a library, and a loader for a static one.
#pragma once

#include "abi/driver.h"
#include "runtime/bare.h"

extern struct plan plan;

static inline char *plan_text(uint64_t offset)
{
    return plan.text + offset;
}

// What a form finds for the rest. A static program may lack any of the functions.
struct process_facts {
    int argc;
    char **argv, **environment;
    uint64_t (*find_bias)(const char *module);
    void *(*malloc)(size_t size);
    void (*free)(void *block);
    void *(*fdopen)(int fd, const char *mode);
    void *(*fopen)(const char *path, const char *mode); // in its place
    int (*fflush)(void *file);
    void *(*dlopen)(const char *path, int flags);
    void (*mark_initialised)(const void *memory, size_t size); // for MemorySanitizer; or NULL
};

extern struct process_facts process;

// The registers and the words on the stack that pass arguments. calls.S knows this layout.
struct arguments {
    uint64_t integers[MAX_INTEGERS], reals[MAX_REALS];
};

// process.c

// Takes the facts from the stack that the program started with, which `argv` points into.
void process_begin(int argc, char **argv);
long process_ask(enum driver_request request, uint64_t first, uint64_t second);
uint64_t process_locate(struct function_place place);
_Noreturn void process_give_up(const char *before, const char *text, const char *after);

// dynamic.c: the same, and the facts that libc has.
void process_begin_dynamic(int argc, char **argv);

// input.c

const char *input_path(void);
int input_open(void);
// Memory of exactly this size, which is never freed.
void *input_allocate(uint64_t size);
// Gives the program the start input on stdin, if the plan says so.
void input_offer_start(void);
// Finds the descriptors that are open on the start input; then turns them to the run's.
void input_find_start(void);
void input_replace_start(void);

// hook.c

// The program's first call of this function becomes one of `driver_run`, with its arguments.
void hook_set(struct function_place function);
// In a native run: writes a jump to `target` over the function's first bytes.
void hook_divert(uint64_t function, uint64_t target);

// mutator.c

// Returns only if the process is not to serve mutants.
void mutator_serve_if_asked(void);
// LLVMFuzzerMutate. In any other process it changes nothing.
size_t driver_mutate(uint8_t *data, size_t size, size_t max_size);

// steps.c

_Noreturn void driver_run(const struct arguments *kept);
int driver_catch(int version, int actions, uint64_t exception_class);

// calls.S

uint64_t driver_call(uint64_t function, const struct arguments *arguments);
void hook_stub(void);
_Noreturn void hook_reached(const struct arguments *kept);
