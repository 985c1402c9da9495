// Calls to the fuzzer. shared.h says what each one takes and gives.
#pragma once

#include "runtime/bare.h"

struct question {
    enum call_kind kind;
    uint64_t arguments[4];
    const void *text;
    size_t text_size;
};

uint64_t fuzzer_ask(struct question question);
// For the fork server, which has a mailbox of its own.
uint64_t fuzzer_await_order(enum call_kind kind, uint64_t argument);

// Tells the user that the runtime could not do `what`. `result` is a negative errno, or 0.
_Noreturn void give_up(const char *what, long result);
_Noreturn void give_up_saying(const char *message);
// Gives the result of a system call that the runtime cannot do without.
long must(long result, const char *what);
