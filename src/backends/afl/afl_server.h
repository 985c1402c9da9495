// The fork server that afl-cc builds into a program: its process, and the memory that it shares.
#pragma once

#include "backends/afl/afl_hello.h"
#include "exec/input/mode.h"

// System V shared memory that the kernel frees with its last user, however that one ends.
struct afl_segment {
    int id;
    uint8_t *bytes; // NULL if there is none
    size_t size;
};

struct afl_server {
    const struct executor_setup *setup;
    uint32_t start_limit_ms; // for its hello
    struct afl_segment map, input;
    int stdin_writer, stdin_reader; // the server and its children share the reader's offset

    // While it runs.
    struct process process;
    struct afl_wire wire;
    struct afl_hello hello;
    uint32_t map_size; // the hello's, rounded up to AFL_MAP_STRIDE
};

// Starts nothing yet. Must be closed even after a failure.
bool afl_server_open(struct afl_server *server, const struct executor_setup *setup,
                     uint32_t start_limit_ms, struct error *error);
void afl_server_close(struct afl_server *server);

// Starts the program and waits for its hello. The map is clear afterwards.
bool afl_server_start(struct afl_server *server, struct error *error);
// Kills the server and its descendants, if it runs. The hello stays.
void afl_server_stop(struct afl_server *server);

// A build that reads from shared memory counts on AFL++'s limit. It may size its buffers by that,
// and reads no more than that in a native run.
bool afl_server_takes(const struct afl_server *server, struct input input);

// Puts an input that it takes where the next child will look for it.
bool afl_server_feed(struct afl_server *server, struct input input, struct error *error);
