// The distinct bugs of a running campaign. Each saved crash is examined as triage would examine it,
// and its cause goes to the instance's file `causes`, so that instances can be counted together.
#pragma once

#include "store/instance.h"
#include "store/listing.h"
#include "triage/causes.h"
#include "triage/replayer.h"

struct bug_list {
    struct causes causes;
    struct replayer replayer;
    const struct instance *instance;
    bool has_file;
};

void bug_list_open(struct bug_list *bug_list, const struct instance *instance,
                   struct target *target, bool checks_heap, const struct log *log);
void bug_list_close(struct bug_list *bug_list);

// Counts the crashes of earlier runs: from the file if the target and the file's version are the
// same, else by running them.
bool bug_list_resume(struct bug_list *bug_list, const struct listing *crashes, bool same_target,
                     struct error *error);

// Counts the crash that was saved under this id. It runs the target's heap checker.
bool bug_list_add(struct bug_list *bug_list, uint32_t id, struct input input, uint32_t schedule,
                  struct error *error);

// Adds the causes on record in the instance at `path`. False if there is no record.
bool bug_list_read(struct causes *causes, const char *path);
