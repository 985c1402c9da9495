// Makes an input shorter and plainer for as long as a test finds it as good as before.
#pragma once

#include "exec/executor.h"
#include "fields/map.h"

struct shrink {
    uint8_t *data; // the best so far; the caller's, changed in place
    uint32_t size;
    uint64_t tries;
    bool is_session;
    struct field_map *fields; // the caller's, of the input as it is given; or NULL

    // Gives the index of the first candidate that will do, or `count`.
    bool (*test)(void *context, const struct input *candidates, size_t count, size_t *first,
                 struct error *error);
    void *context;
    // Called before each batch; false ends the work. May be NULL.
    bool (*proceed)(void *watcher, const struct shrink *shrink);
    void *watcher;
};

// Removes blocks and then overwrites them with '0', in ever smaller sizes, until nothing changes.
// From a session, it first removes whole messages. With a field map, it first does all this with
// the lengths, offsets and checksums kept true, and removes whole chunks and records too.
bool shrink_run(struct shrink *shrink, struct error *error);
