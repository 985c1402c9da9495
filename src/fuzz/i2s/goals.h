// Chooses the comparisons of a run that are worth solving. A campaign meets the same ones in entry
// after entry, so each is taken up when first seen and then ever more rarely.
#pragma once

#include "base/map.h"
#include "base/random.h"
#include "fuzz/i2s/field.h"

enum {
    MAX_GOALS = 256 // for one entry; the others stay new for the next
};

struct goal {
    const struct operands *operands;
    uint32_t cases; // of the jump table that this comparison guards or indexes; otherwise 0
    bool chained;   // every earlier turn of its loop found the sides equal
    bool open;      // as far as is known, it has only ever had one result
    bool retried;   // an earlier attempt has been made
    bool located;   // by more than a guess
    struct byte_range influence; // the narrowest whose change was seen to move a side; or empty
    uint32_t needed_size;        // of a longer input that was seen to move one; or 0
    struct fields fields;
    struct field length; // if a side grows with the input; otherwise its size is 0
};

struct goals {
    struct goal items[MAX_GOALS];
    size_t count;
};

// What a campaign has seen. A zeroed struct has seen nothing.
struct goal_history {
    struct map indices; // by site and what is expected there
    struct topic *topics;
    size_t topic_count, topic_capacity;
    struct site_notes *sites;
    size_t site_capacity;
    uint32_t runs;
};

// The goals point into the log. With `only_new`, there are no second attempts.
void goal_history_choose(struct goal_history *history, struct operand_log log, bool only_new,
                         struct random *random, struct goals *goals);

void goal_history_close(struct goal_history *history);
