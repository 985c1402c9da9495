// What a campaign's measurements depend on: the target's arguments, and the code that is traced.
#pragma once

#include "base/input.h"
#include "model/modules.h"
#include "store/instance.h"
#include "sync/nats/protocol.h"

struct identity {
    char *const *target; // TARGET ARGS
    const struct module_list *modules;
    const char *function;    // or NULL
    struct input start;      // the start input; or empty
    const char *input_place; // --input; or NULL
    const char *root;        // --sysroot, links resolved; or NULL
    const char *port;        // --port; or NULL
};

enum identity_match {
    IDENTITY_MATCH_SAME,
    IDENTITY_MATCH_CHANGED,
    IDENTITY_MATCH_UNKNOWN, // there is no record to go by
};

// Compares with the instance's record. For a change, `what` says in a few words what it is.
enum identity_match identity_compare(struct identity identity, const struct instance *instance,
                                     struct error *what);

bool identity_save(struct identity identity, const struct instance *instance, struct error *error);

// What a cluster compares. It leaves out the arguments, whose paths may differ between machines.
struct build identity_build(const struct module_list *modules);
