// One entry's turn, as its stages see it. A stage drafts inputs into the batch and flushes it;
// it finds the batch empty and leaves it so.
#pragma once

#include "fuzz/batch.h"
#include "fuzz/evaluator.h"

// Turns a stage's inputs into those that the target gets, which last until the next call.
struct input_encoder {
    const struct input *(*encode)(struct input_encoder *self, const struct input *inputs,
                                  size_t count);
    const struct input *latest; // its result
};

struct round {
    struct entry *entry;
    uint32_t energy; // BASE_ENERGY for an average entry
    struct corpus *corpus;
    struct batch *batch;
    struct random *random;
    const struct fuzzer_options *options;
    struct runner *runner;
    struct evaluator *evaluator;
    struct input_encoder *encoder; // if `entry` stands for a layer of the real one; otherwise NULL
    bool keeps_checksums;          // see round_update_checksums
    uint64_t began;    // as runner_effort counts, plus the effort of work on other entries
    uint32_t patience; // as in struct host
    uint64_t deadline; // the effort at which the running stage must give up; or 0
    uint64_t last_run; // the same for a large entry, as the runner counts runs
    uint32_t timeouts; // so far in this round
    uint64_t branches; // likewise, in its batches
};

// If the stage has asked for it, makes the checksums of the entry's map true in those of the
// batch's inputs that have its size, or a map of their own. Running a batch does this.
void round_update_checksums(struct round *round);

// The inputs as the target is to get them.
static inline const struct input *round_encode(struct round *round, const struct input *inputs,
                                               size_t count)
{
    struct input_encoder *encoder = round->encoder;
    return encoder ? encoder->latest = encoder->encode(encoder, inputs, count) : inputs;
}

// Runs the batch, for a stage that wants to see `batch->runs`. It must then call round_evaluate.
bool round_execute(struct round *round, struct error *error);

// The same where only new coverage matters: other runs may lack their edges.
bool round_execute_for_news(struct round *round, struct error *error);

// Keeps whatever the batch found, and empties it. Other fuzzers' finds come in here too.
bool round_evaluate(struct round *round, struct error *error);

// These execute the batch, and evaluate it.
bool round_flush(struct round *round, struct error *error);
bool round_flush_for_news(struct round *round, struct error *error);

// Runs the entry as it is, without judging it.
bool round_run_entry(struct round *round, struct run *run, struct error *error);

// Gives the work that begins now the round's whole patience. Each discovery renews it.
void round_set_deadline(struct round *round);
void round_lift_deadline(struct round *round);

// Work on other entries during a round, whose cost and new edges are not its own entry's doing.
struct other_work {
    uint64_t began; // an effort
    uint32_t own_edges;
};
struct other_work round_begin_other_work(const struct round *round);
void round_end_other_work(struct round *round, struct other_work work);

// Whether time-outs have cost this round too much.
bool round_is_stalled(const struct round *round);

// Stalled, past the deadline, or the campaign is done. Stages ask between batches.
bool round_is_over(const struct round *round);

// Whether inputs are sessions, as in abi/session.h.
bool round_has_sessions(const struct round *round);

// One drawn at random.
const struct entry *round_any_entry(struct round *round);

// A mutant of the entry, made by the running stage.
struct origin round_origin(const struct round *round);

// Whether protection lets these bytes of the entry change, this time. A separator never may.
bool round_accepts(struct round *round, uint32_t at, uint32_t count);

// The size that no mutant may exceed, in bytes.
uint32_t round_max_length(const struct round *round);

// Whether the target may be given an input of this size.
bool round_allows_size(const struct round *round, uint32_t size);

// Adds a copy to the batch, if its size is allowed.
bool round_offer(struct round *round, struct input input, struct origin origin);

// The size to which random mutants may grow by now.
uint32_t round_size_limit(const struct round *round);
// The same for the mutants of an input of this size, which may keep it, within a draft's room.
uint32_t round_size_limit_for(const struct round *round, uint32_t size);

// Keeps a stage from crowding out the others: it gets `grant` executions, and beyond those
// `percent` of the campaign's.
struct budget {
    uint64_t grant, percent, spent;
};

uint64_t budget_left(const struct budget *budget, const struct round *round);
