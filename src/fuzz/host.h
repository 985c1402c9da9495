// A host is the fuzzer that Truzz is applied to: a scheduler, stages and feedbacks, and the mutator
// that its stages share. A part with state of its own embeds its interface as the first member.
// Each part is one allocation, which the host frees.
#pragma once

#include "base/random.h"
#include "fuzz/corpus.h"
#include "fuzz/mutant.h"
#include "fuzz/yield.h"

enum {
    HOST_MAX_PARTS = 12, // of each kind
    BASE_ENERGY = 100,   // an average entry's; AFL's performance score is a percentage
};

struct round;

// What became of one run. Its input and edges are valid only during the call.
struct evaluation {
    struct input input;
    const struct origin *origin;
    const struct run *run;
    struct entry *entry; // if it was queued; otherwise NULL
    bool kept;           // queued, or saved as a crash
};

// What every part begins with. Either may be NULL.
struct part {
    // Sees each judged run once, seeds included. Within a batch, those of interest come last.
    void (*watch)(struct part *self, const struct evaluation *evaluation);
    // Releases what the part owns besides itself.
    void (*close)(struct part *self);
};

void part_free(struct part *part);

struct scheduler {
    struct part part;
    // Picks the next entry, unless seed ranking does.
    struct entry *(*next)(struct scheduler *self, struct corpus *corpus, struct random *random);
    // Breaks ties between equal ranks: the lowest goes first.
    uint64_t (*order)(const struct scheduler *self, const struct entry *entry);
    // How hard to fuzz the entry in the round that now begins. 0 asks for no havoc at all.
    uint32_t (*energy)(struct scheduler *self, const struct corpus *corpus, struct entry *entry);
    // Sees each round at its end, whoever chose the entry. May be NULL.
    void (*review)(struct scheduler *self, const struct round *round);
};

// One way to make inputs from an entry. Every round goes through all stages, in order.
struct stage {
    struct part part;
    const char *name;
    bool (*run)(struct stage *self, struct round *round, struct error *error);
};

struct mutator {
    struct part part;
    // Changes the mutant at random, and notes how in the origin's `repeats` and `operators`.
    void (*mutate)(struct mutator *self, struct mutant *mutant, struct origin *origin);
};

// One reason to keep an input. Feedbacks see only runs that exited.
struct feedback {
    struct part part;
    // Asked after each run, and again while a find is being confirmed.
    bool (*wants)(const struct feedback *self, const struct corpus *corpus, const struct run *run);
    // The entry has been queued, because some feedback wanted it.
    void (*keep)(struct feedback *self, struct corpus *corpus, struct entry *entry,
                 const struct run *run);
    // Whether a run with the entry's path still has all that the entry was kept for. May be NULL.
    bool (*holds)(const struct feedback *self, const struct entry *entry, const struct run *run);
};

struct host {
    struct scheduler *scheduler;
    uint32_t rounds_per_ranked; // the seed rank chooses one in so many; 1 as in the paper
    uint32_t patience;          // average runs that a stage may cost without a discovery; or 0
    struct mutator *mutator;    // or NULL
    struct stage *stages[HOST_MAX_PARTS];
    size_t stage_count;
    size_t basic_stages; // the first so many prepare an entry, rather than mutate it
    struct feedback *feedbacks[HOST_MAX_PARTS];
    size_t feedback_count;
    struct part *watchers[HOST_MAX_PARTS]; // those of the above that watch
    size_t watcher_count;
    bool needs_operands;      // of every run
    bool needs_addresses;     // of every run's edges
    struct yield havoc_yield; // in discoveries, lately: what time budgets are measured against
};

// Refuses an unknown host, and options that the host has no use for.
bool host_check_options(const struct fuzzer_options *options, struct error *error);

// The first host that has a use for all of the options given, for a user who named none.
const char *host_implied_by(const struct fuzzer_options *options);

bool host_open(struct host *host, const struct fuzzer_options *options, struct error *error);
void host_close(struct host *host);

static inline void host_watch(const struct host *host, const struct evaluation *evaluation)
{
    for (size_t i = 0; i < host->watcher_count; i++)
        host->watchers[i]->watch(host->watchers[i], evaluation);
}
