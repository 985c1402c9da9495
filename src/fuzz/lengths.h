// How long an input may be. -G binds all inputs. Without it, those from outside are taken whole,
// and mutants may have USUAL_MAX_SIZE, or more once the queue holds a large entry.
#pragma once

#include <sys/param.h>

#include "fuzz/corpus.h"

// For a seed, a resumed entry or an import.
static inline uint32_t longest_accepted(const struct fuzzer_options *options)
{
    return options->max_length ? options->max_length : INPUT_MAX_SIZE;
}

static inline uint32_t longest_mutant(const struct fuzzer_options *options,
                                      const struct corpus *corpus)
{
    return options->max_length ? options->max_length
                               : MIN(USUAL_MAX_SIZE + corpus->extra_length, INPUT_MAX_SIZE);
}
