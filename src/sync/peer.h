// Other fuzzers, as a campaign sees them: those in neighbouring folders, or on other machines.
//
// A peer is polled for inputs, and reads our own findings from the campaign's directory. All calls
// come from the fuzzing thread, between batches, so none may wait. A peer cannot fail a campaign:
// it logs its troubles and carries on. One with state embeds this as its first member.
#pragma once

#include "fuzz/fuzzer.h"

struct peer {
    // A finding of any kind has been saved, seeds and imports included. May be NULL.
    void (*found)(struct peer *self);
    // Gives the next input, valid until the next call, or false if there is none for now. Ten
    // times a second it is called until it says false. By the time of a call the input before has
    // been judged, and saved as `sync:PEER,src:ID` if it was a new path, a crash or a hang.
    bool (*next)(struct peer *self, struct import *import);
    void (*close)(struct peer *self);
};
