// An instrumentation client's half in the fuzzer: it adds code to the translation, and reads what
// that code leaves in the shared memory. The target can write there too, so all of it is checked.
#pragma once

#include "exec/back_end.h"
#include "translate/translator.h"

// A client with state embeds this as its first member. Any function may be NULL, and each is called
// only while the target waits or is gone.
struct client {
    struct instrumenter instrumenter;
    uint64_t address_space; // bytes that its other half maps, which do not count against -m

    // Releases what the client owns besides itself.
    void (*close)(struct client *self);
    // The target is about to start, perhaps with a cache that has just been emptied.
    void (*start)(struct client *self, bool cache_is_empty);
    // What has been recorded so far is of no interest: it came before the entry point.
    void (*discard)(struct client *self);
    // The snapshot is taken.
    void (*snapshot)(struct client *self);
    // Its other half has made a CALL_CLIENT.
    void (*serve)(struct client *self);

    // Ends the life of what the last batch's runs point to.
    void (*begin_batch)(struct client *self);
    // A worker is about to go on with the batch, and all its earlier results have been read.
    void (*resume)(struct client *self);
    // Adds to run `index` of the batch. A worker that ended in the run has not `reported` it.
    void (*read_run)(struct client *self, struct run *run, uint32_t index, bool reported);
    // A worker was killed, perhaps in the middle of the client's code.
    void (*recover)(struct client *self);
    // Each run has been read, or is lost.
    bool (*end_batch)(struct client *self, struct run *runs, size_t count, struct error *error);
};

// All of this outlives the client.
struct client_setup {
    const struct executor_setup *target;
    struct executor *executor; // for its request, and for what a client can say of the target
    struct shared *shared;
    const struct space *space;
    struct client *const *by_id; // those that come earlier; NULL for any that is not in use
};

#define DECLARE_CLIENT(NAME, name, bytes)                                                          \
    struct client *name##_client(const struct client_setup *setup);
CLIENTS(DECLARE_CLIENT)

// Those of one translator. A zeroed struct has none.
struct clients {
    struct client *by_id[CLIENT_COUNT];
};

// `wanted` has a CLIENT_BIT for each.
void clients_open(struct clients *clients, unsigned wanted, struct client_setup setup);
void clients_close(struct clients *clients);

// Calls the function of each client that has it.
#define CALL_CLIENTS(clients, function, ...)                                                       \
    for (size_t id = 0; id < CLIENT_COUNT; id++) {                                                 \
        struct client *client = (clients)->by_id[id];                                              \
        if (client && client->function)                                                            \
            client->function(client, ##__VA_ARGS__);                                               \
    }
