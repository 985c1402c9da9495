// Hands a store's earlier findings and its checkpoint to the campaign that resumes it.
#pragma once

#include "base/map.h"
#include "fuzz/resume_state.h"
#include "store/store.h"

struct heritage {
    struct legacy legacy;
    struct store *store;
    const struct log *log;
    struct harness *harness; // gives the files their contexts
    struct map entries;      // from a queue file's id to its entry's
    uint8_t *data;           // of the file last read
};

// The heritage must not move. Without `same_target`, the checkpoint is left out.
void heritage_open(struct heritage *heritage, struct store *store, struct harness *harness,
                   bool same_target, const struct log *log);
void heritage_close(struct heritage *heritage);
