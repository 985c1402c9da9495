// Memory that the fuzzer shares with its NATS process, so that neither ever waits for the other.
#pragma once

#include <stdatomic.h>

#include "sync/nats/protocol.h"

// The fuzzer empties the box at most ten times a second, so these also bound the rate of imports.
enum {
    MAILBOX_INPUTS = 256,
    MAILBOX_BYTES = 2 * MAX_FIND_BYTES,
};

struct queued_input {
    uint32_t offset, size; // in `bytes`
    uint32_t sequence;     // in the stream
};

struct nats_mailbox {
    // The NATS process fills an empty box and then sets this. The fuzzer clears it once it has
    // judged every parcel. Each store publishes that side's work to the other's load.
    atomic_uint count;
    atomic_uint
        finds; // saved by the fuzzer; a change tells the NATS process to look at its folders
    struct queued_input parcels[MAILBOX_INPUTS];
    uint8_t bytes[MAILBOX_BYTES];
};
