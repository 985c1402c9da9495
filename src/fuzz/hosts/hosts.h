// The hosts. Each recipe is in the file of its name.
#pragma once

#include "fuzz/mutators/mutators.h"
#include "fuzz/schedulers/schedulers.h"
#include "fuzz/stages/stages.h"

// The first is the default.
#define HOSTS(FIRST, NEXT)                                                                         \
    FIRST(auto) NEXT(afl) NEXT(aflfast) NEXT(mopt) NEXT(fuzzfactory) NEXT(neuzz) NEXT(greyone)

#define DECLARE_HOST(name)    extern const struct recipe name##_host;
#define NAME_FIRST_HOST(name) #name
#define NAME_NEXT_HOST(name)  "|" #name
HOSTS(DECLARE_HOST, DECLARE_HOST)

#define HOST_CHOICES HOSTS(NAME_FIRST_HOST, NAME_NEXT_HOST)

struct fuzzer_options fuzzer_defaults(void);

// NULL for any other name.
const struct recipe *host_named(const char *name);
// The first host that has a use for all of the options given, for a user who named none.
const struct recipe *host_implied_by(const struct fuzzer_options *options);

// For recipes.

// What every host starts from: edge coverage, and entries that are trimmed and then analysed.
void host_add_basics(struct host *host, const struct fuzzer_options *options,
                     struct stage *(*analysis)(void));
// The deterministic stages, within a budget unless -D lifts it.
struct stage *afl_walk(const struct fuzzer_options *options);
// Havoc and splice, which take over the mutator.
void host_add_havoc_stages(struct host *host, struct mutator *mutator);
