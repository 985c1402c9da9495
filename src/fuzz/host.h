// A host is the fuzzer that Truzz is applied to: a scheduler, stages and feedbacks, and the
// mutators of its stages. A part with state of its own embeds its interface as the first member.
#pragma once

#include "base/random.h"
#include "fuzz/mutant.h"
#include "fuzz/part.h"
#include "fuzz/yield.h"

enum {
    HOST_MAX_PARTS = 48,
    BASE_ENERGY = 100, // an average entry's; AFL's performance score is a percentage
};

struct autodict;
struct base;
struct round;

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
    // It chose this round's entry for a purpose, so stages are to work on that one alone.
    bool is_aiming;
};

// One way to make inputs from an entry. Every round goes through all stages, in order.
struct stage {
    struct part part;
    const char *name;
    bool (*run)(struct stage *self, struct round *round, struct error *error);
};

struct batch_result {
    double effort;   // of its runs, without that of confirming a find
    bool found;      // an input was queued,
    bool discovered; // with a new edge
};

struct mutator {
    struct part part;
    // Changes the mutant at random, and notes how in the origin's `repeats` and `operators`.
    void (*mutate)(struct mutator *self, struct mutant *mutant, struct origin *origin);
    // Comes before each batch, and may change what its mutants are made from. May be NULL.
    void (*begin_batch)(struct mutator *self, struct round *round, struct base *base);
    // Learns how the batch did. May be NULL.
    void (*end_batch)(struct mutator *self, const struct round *round, struct batch_result result);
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
    struct stage *stages[HOST_MAX_PARTS];
    size_t stage_count;
    size_t basic_stages; // the first so many prepare an entry, rather than mutate it
    size_t trim_stage;   // the index of the one among those that trims
    struct feedback *feedbacks[HOST_MAX_PARTS];
    size_t feedback_count;
    struct part *parts[HOST_MAX_PARTS]; // all of the above, and what they have taken over
    size_t part_count;
    struct part *watchers[HOST_MAX_PARTS]; // those that watch
    size_t watcher_count;
    const struct autodict *autodict; // or NULL
    bool needs_operands;             // of every run
    bool needs_addresses;            // of every run's edges
    struct yield havoc_yield; // in discoveries, lately: what time budgets are measured against
};

// The options that only some hosts have a use for.
enum host_option {
    TAKES_SCHEDULE = 1 << 0,  // -p
    TAKES_PACEMAKER = 1 << 1, // -L
    TAKES_DOMAINS = 1 << 2,   // --domain
    TAKES_CHANGES = 1 << 3,   // --changed
};

// Composes a host of parts.
struct recipe {
    const char *name;
    unsigned takes;   // of enum host_option
    bool wants_cases; // it has a use for a run's `has_new_case`
    // Finds any other mistake in the options. May be NULL.
    bool (*check)(const struct fuzzer_options *options, struct error *error);
    void (*compose)(struct host *host, const struct fuzzer_options *options);
};

// Of enum host_option.
unsigned host_options_given(const struct fuzzer_options *options);
// Refuses options that the host has no use for.
bool host_check_options(const struct fuzzer_options *options, struct error *error);

void host_open(struct host *host, const struct fuzzer_options *options);
void host_close(struct host *host);

// These take the part over.
void host_add_stage(struct host *host, struct stage *stage);
void host_add_feedback(struct host *host, struct feedback *feedback);

// Tells the parts that trimming is about to delete these bytes of the entry.
void host_cut(const struct host *host, const struct entry *entry, uint32_t at, uint32_t size);

static inline void host_watch(const struct host *host, const struct evaluation *evaluation)
{
    for (size_t i = 0; i < host->watcher_count; i++)
        host->watchers[i]->watch(host->watchers[i], evaluation);
}
