// A campaign's inputs, run once more: how each ends, and which of them reach each edge.
#pragma once

#include "archive/archive.h"
#include "base/log.h"
#include "report/junk.h"

struct ratio {
    uint64_t reached, total;
};

struct played {
    const char *path; // the archive's
    bool queued;      // rather than saved as a crash
    bool is_seed;
    uint32_t context, size, edges;
    uint32_t own_edges; // that no junk has
    uint64_t execs;     // when it was found, going by its name; 0 for a seed
    enum outcome outcome;
    int code;
};

struct edge_record {
    bool at_start;     // every run hits it before it reads its input
    uint32_t inputs;   // that hit it after that
    uint32_t example;  // if any did: the smallest of them, among those that exit if there are such
    uint32_t earliest; // and the one that was found first
};

struct rerun {
    struct played *inputs; // no two have the same contents
    size_t count, capacity;
    size_t lost;                // of those, how many could not be followed
    size_t skipped;             // files for which there was no time
    struct omissions omissions; // the lost ones, and files that could not be read
    bool read_input;            // some run did
    struct edge_record *edges;  // by id
    size_t edge_capacity;
    struct junk junk;
};

// Runs the queues and the crashes, until `seconds` have passed or the executor is told to stop.
// The inputs that brought new edges come first. It must be closed even after a failure.
bool rerun_open(struct rerun *rerun, const struct archive *archive, struct target *target,
                uint64_t seconds, const struct log *log, struct error *error);
void rerun_close(struct rerun *rerun);

// The inputs of the queue that pass validation, by their paths. Of none if paths cannot tell.
struct ratio rerun_passed(const struct rerun *rerun);

// Zeros for an edge that no input hit.
struct edge_record rerun_edge(const struct rerun *rerun, size_t id);
