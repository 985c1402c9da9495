// A library with AFL++'s interface for custom mutators, or a harness with libFuzzer's. It runs in a
// process of its own, which is started again if it crashes or hangs.
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/log.h"
#include "custom/harness_mutator.h"
#include "custom/server.h"

enum {
    MAX_CUSTOM_MUTATORS = 8,
    CUSTOM_TIMEOUT_MS = 2000, // for one call of a hook
};

// Where the entries' files are. Zeroed, there are none.
struct queue_files {
    const char *folder;
    uint32_t (*file_id)(const void *context, uint32_t entry); // keeps UINT32_MAX as it is
    const void *context;
};

struct custom_config {
    const char *libraries; // separated by ; or : or ,
    bool are_alone;        // AFL_CUSTOM_MUTATOR_ONLY
    struct queue_files queue;
    uint64_t random_seed;
    uint32_t timeout_ms;
    const struct log *log;
    const volatile sig_atomic_t *stop;   // or NULL
    const struct executor_setup *target; // whose harness may have a mutator; or NULL
};

struct custom_mutator {
    const struct custom_config *config;
    char *library;
    struct harness_mutator *harness; // in place of a library, and with only HOOK_FUZZ; or NULL
    bool has[HOOK_COUNT];
    struct custom_exchange *exchange;
    pid_t process; // or 0
    int socket;
    uint32_t starts;
    uint32_t failures[HOOK_COUNT]; // in a row
    bool was_reported[HOOK_COUNT];
    bool has_hung;    // in its last failure
    bool is_disabled; // it has failed too often
};

// It must not move once it is open. Zeroed, it is empty.
struct custom_mutators {
    struct custom_config config;
    struct custom_mutator items[MAX_CUSTOM_MUTATORS + 1]; // the harness's is the last
    size_t count;
};

// It must be closed even after a failure.
bool custom_mutators_open(struct custom_mutators *mutators, struct custom_config config,
                          struct error *error);
void custom_mutators_close(struct custom_mutators *mutators);

bool custom_mutators_have(const struct custom_mutators *mutators, enum hook hook);
// False once one is disabled that the campaign cannot do without.
bool custom_mutators_check(const struct custom_mutators *mutators, struct error *error);

bool custom_mutator_trims(const struct custom_mutator *mutator);

// For the hooks that take an entry's file. `parent` may be UINT32_MAX.
void custom_mutator_select(struct custom_mutator *mutator, uint32_t entry, uint32_t parent);

// Calls the hook on as many inputs as a parcel takes, with the other arguments and the results in
// `exchange`. False if it lacks the hook, or did not finish; the user is told of the latter.
bool custom_mutator_call(struct custom_mutator *mutator, enum hook hook, const struct input *inputs,
                         size_t count);
