// Hands a store's earlier findings and its checkpoint to the campaign that resumes it.
#pragma once

#include "base/map.h"
#include "fuzz/resume_state.h"
#include "store/store.h"

struct resume_reader {
    struct resume_state resume_state;
    struct store *store;
    const struct log *log;
    struct target *target; // gives the files their contexts
    struct map entries;    // from a queue file's id to its entry's
    uint8_t *data;         // of the file last read
};

// The reader must not move. Without `same_target`, the checkpoint is left out.
void resume_reader_open(struct resume_reader *resume_reader, struct store *store,
                        struct target *target, bool same_target, const struct log *log);
void resume_reader_close(struct resume_reader *resume_reader);
