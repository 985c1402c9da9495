// The distinct bugs of a running campaign. Each saved crash is examined as triage would examine it,
// and its cause goes to the instance's file `causes`, so that instances can be counted together.
#pragma once

#include "store/instance.h"
#include "store/listing.h"
#include "triage/causes.h"
#include "triage/replayer.h"

struct ledger {
    struct causes causes;
    struct examiner examiner;
    const struct instance *instance;
    bool has_file;
};

void ledger_open(struct ledger *ledger, const struct instance *instance, struct harness *harness,
                 bool checks_heap, const struct log *log);
void ledger_close(struct ledger *ledger);

// Counts the crashes of earlier runs: from the file if the target and the file's version are the
// same, else by running them.
bool ledger_resume(struct ledger *ledger, const struct listing *crashes, bool same_target,
                   struct error *error);

// Counts the crash that was saved under this id. It runs the harness's heap checker.
bool ledger_add(struct ledger *ledger, uint32_t id, struct input input, struct error *error);

// Adds the causes on record in the instance at `path`. False if there is no record.
bool ledger_read(struct causes *causes, const char *path);
