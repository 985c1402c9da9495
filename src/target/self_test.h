// Checks a back end against the translator, on a built-in program.
#pragma once

#include "target/target.h"
#include "target/trace_check.h"

// False, with the reason, if `trace` cannot run the program or finds other edges.
bool self_test(const struct back_end *trace, struct pt_source source, const struct log *log,
               struct agreement *agreement, struct error *error);
