// What a worker shares with the fork server, and so could leave changed for the next: open file
// descriptions and shared memory. The server puts these back as soon as a worker has ended, since
// a lock that stayed would also stop the native run that confirms a crash.
//
// A translated target has little here: it maps no shared memory before the snapshot, and a run
// that could change a file's description first gets one of its own (descriptors.h).
#pragma once

#include "runtime/locks.h"

// A zeroed struct has nothing to put back.
struct inherited {
    struct description {
        int fd, flags, signal;
        struct f_owner_ex owner;
        int64_t offset; // negative if it is not to be rewound
        bool is_users;  // the user's stdout or stderr, whose locks are not ours to drop
    } descriptions[64];
    size_t description_count;
    struct locks locks; // those held at the snapshot, which each worker takes anew

    struct shared_memory {
        struct range range;
        const void *contents;
    } memories[16];
    size_t memory_count;
};

// At the snapshot.
void inherited_add_file(struct inherited *inherited, int fd);
// In native mode, where we have not seen what was opened and mapped.
void inherited_add_everything(struct inherited *inherited);

// In the server, after each worker.
void inherited_restore(const struct inherited *inherited);
