// The distinct bugs of a running campaign. Each saved crash is examined as triage would examine it,
// and its cause goes to the instance's file `causes`, so that instances can be counted together.
#pragma once

#include "fuzz/fuzzer.h"
#include "store/instance.h"
#include "store/listing.h"
#include "triage/baseline.h"

struct bug_list {
    struct causes causes;
    struct replayer replayer;
    const struct instance *instance;
    const struct known_bugs *baseline; // or NULL
    bool has_file, has_new_bug, has_flood;
};

void bug_list_open(struct bug_list *bug_list, const struct instance *instance,
                   struct target *target, bool checks_heap, const struct log *log);
void bug_list_close(struct bug_list *bug_list);

// Before any crash is counted. It runs the baseline's inputs, and the baseline must outlive the
// list.
bool bug_list_use_baseline(struct bug_list *bug_list, struct known_bugs *baseline,
                           struct error *error);

// Counts the crashes of earlier runs: from the file if the target and the file's version are the
// same and there is no baseline, else by running them.
bool bug_list_resume(struct bug_list *bug_list, const struct listing *crashes, bool same_target,
                     struct error *error);

// Counts the crash that was saved under this id. It runs the target's heap checker.
bool bug_list_add(struct bug_list *bug_list, uint32_t id, const struct finding *finding,
                  struct error *error);

// Adds the causes on record in the instance at `path`. False if there is no record.
bool bug_list_read(struct causes *causes, const char *path);
