// Checks a back end against the translator, on a built-in program.
#pragma once

#include "exec/pt/trace_check.h"
#include "target/target.h"

// False, with the reason, if `trace` cannot run the program or finds other edges.
bool self_test(enum trace_mode trace, struct pt_source source, const struct log *log,
               struct agreement *agreement, struct error *error);
