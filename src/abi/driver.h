// The driver calls functions of the target's in place of its main. This is the plan that the fuzzer
// writes into the driver's file, and what the driver asks of the runtime.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The file is in memory, and every process of the target starts with it open.
#define DRIVER_NAME        "truzz-pt-driver"
#define DRIVER_PATH        "/proc/self/fd/1002"
#define DRIVER_KERNEL_PATH "/memfd:" DRIVER_NAME " (deleted)"
#define DRIVER_MAGIC       "truzz-pt's plan"
#define INPUT_VARIABLE     "TRUZZ_PT_INPUT"   // in the environment: the input's path
#define MUTATOR_VARIABLE   "TRUZZ_PT_MUTATOR" // likewise: the driver is to serve mutants instead

enum {
    DRIVER_FD = 1002,
    MUTATOR_FD = 3, // a socket for struct mutator_message
    MAX_STEPS = 64,
    MAX_VARIABLES = 64,
    MAX_INTEGERS = 16, // arguments of one call; six are in registers
    MAX_REALS = 8,
    PLAN_TEXT_BYTES = 32 << 10,

    // Exit statuses.
    DRIVER_THROWN = 1, // a C++ exception has left a function
    DRIVER_FAILED = 127,
    DRIVER_REJECTED = 255, // LLVMFuzzerTestOneInput has given -1
};

// A text is an offset in the plan's, where 0 is the empty one.
struct function_place {
    uint32_t module;  // its path; empty for the program
    bool indirect;    // an IFUNC's resolver
    uint64_t address; // an ELF address; 0 if there is no such function
};

struct plan_operand {
    enum {
        OPERAND_KEPT, // as the program passed it
        OPERAND_NUMBER,
        OPERAND_REAL, // the bits of a double or a float
        OPERAND_TEXT,
        OPERAND_VARIABLE,
        OPERAND_POINTER, // to a variable
    } kind;
    uint64_t value;
};

// Each gives a variable its value.
struct plan_step {
    enum step_kind {
        STEP_SET,    // the operand
        STEP_BUFFER, // as many zeros as the operand says
        STEP_CALL,
        // The input, in each of its forms.
        STEP_DATA,
        STEP_SIZE,
        STEP_STRING,
        STEP_PATH,
        STEP_FD,
        STEP_FILE,
    } kind;
    uint8_t variable, operand_count;
    uint8_t callee; // an index into the plan's
    uint64_t needs; // a bit for each variable that must not be 0, or else the call is left out
    struct plan_operand operands[MAX_INTEGERS + MAX_REALS];
};

struct plan_steps {
    uint32_t count;
    struct plan_step items[MAX_STEPS];
};

struct plan {
    char magic[sizeof DRIVER_MAGIC];
    uint32_t target; // its path, for the forms that load it

    // Without a start input, the calls take the place of main. With one, the program runs on that
    // file up to its first call of callees[0].
    uint32_t start_input;
    bool starts_on_stdin;

    bool is_libfuzzer; // the rules for LLVMFuzzerTestOneInput hold
    bool flushes;      // somebody reads the output
    struct function_place initialize;
    struct function_place mutator, cross_over, havoc;  // the last is LLVMFuzzerMutate
    struct function_place main, malloc, fopen, fflush; // for a static program

    struct function_place callees[MAX_STEPS];
    uint32_t callee_count;
    struct plan_steps once, each_run; // the entry point lies between them
    uint32_t text_size;
    char text[PLAN_TEXT_BYTES];
};

// `size` bytes follow it, and then `other_size`. A driver that serves mutants begins with an empty
// result.
struct mutator_message {
    enum {
        MUTATOR_MUTATE, // from the fuzzer
        MUTATOR_CROSS_OVER,
        MUTATOR_RESULT, // from the driver
        MUTATOR_HAVOC,  // likewise, for LLVMFuzzerMutate; the fuzzer answers in kind
    } kind;
    uint32_t size, other_size, max_size, seed;
};

// AT_FLAGS, which the kernel leaves 0, tells the driver how to ask. Any other value than this one
// is the address of a `driver_service`.
enum {
    ASK_BY_SYSCALL = 1,
    DRIVER_SYSCALL = 0x747a,
};

// An answer of 0 leaves the driver to help itself.
enum driver_request {
    // (address, stub): go to the stub in place of the next instruction at the address.
    DRIVER_HOOK,
    // -> the path of a library to load before asking again; or 0, and edges count from here on.
    DRIVER_ENTER,
    // -> a new descriptor for the input, plus one.
    DRIVER_OPEN_INPUT,
    // (message): never answered.
    DRIVER_GIVE_UP,
};

typedef long driver_service(enum driver_request request, uint64_t first, uint64_t second);
