// The back ends, and the choice among them. No other code needs to know which there are.
#pragma once

#include "exec/back_end.h"

// Each with its name for --trace.
#define BACK_ENDS(X)                                                                               \
    X(translate_back_end, "translate")                                                             \
    X(pt_back_end, "pt")                                                                           \
    X(pt_soft_back_end, "pt-soft")                                                                 \
    X(afl_back_end, "afl")

#define DECLARE_BACK_END(symbol, name) extern const struct back_end symbol;
#define NAME_BACK_END(symbol, name)    "|" name
BACK_ENDS(DECLARE_BACK_END)

#define TRACE_CHOICES "auto" BACK_ENDS(NAME_BACK_END)

// NULL for any other name, such as "auto".
const struct back_end *back_end_named(const char *name);

// Whether it can do what the configuration asks, for this program on this machine. If not, gives
// the cause and what the user can do.
bool back_end_fits(const struct back_end *back_end, const struct target_config *config,
                   const struct program *program, struct error *cause, const char **remedy);

// What --trace auto starts with, and why if that is not the translator.
const struct back_end *back_end_first(const struct target_config *config,
                                      const struct program *program, const char **why);

// The one that tells most when it is compared with `other` on this program.
const struct back_end *back_end_rival(const struct back_end *other,
                                      const struct target_config *config,
                                      const struct program *program);

// Fails if the back end that was named cannot serve the other options, whatever the target.
bool back_end_check_options(const struct target_config *config, struct error *error);
