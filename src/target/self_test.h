// Checks a back end against the translator, on a built-in program.
#pragma once

#include "target/target.h"
#include "target/trace_check.h"

enum self_test_part {
    SELF_TEST_SHORT, // runs of microseconds
    SELF_TEST_LONG,  // one whose trace fills the buffer many times over
    SELF_TEST_TASKS, // one with threads and a child process
    SELF_TEST_HANG,  // a busy loop, and then short runs
    SELF_TEST_PARTS,
};

// False, with the reason, if `trace` cannot run the program or finds other edges.
bool self_test(const struct back_end *trace, struct pt_source source, enum self_test_part part,
               struct agreement *agreement, struct error *error);
