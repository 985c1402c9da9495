// A campaign whose target is a C function, with everything that it reports written down.
#pragma once

#include "fuzz/fuzzer.h"
#include "fuzz/hosts/hosts.h"

enum {
    FAKE_EDGES = 1024,
    FIXTURE_MAX_FINDINGS = 2048,
};

// One run, as the target function sees it. It starts as a clean exit that read its input.
struct trial {
    const uint8_t *data;
    uint32_t size;
    bool native;
    uint32_t timeout_ms;
    uint64_t age; // earlier runs in this worker
    void *context;
    struct run run;
    uint32_t counts[FAKE_EDGES];
};

typedef void fake_target(struct trial *trial);

// Hits `count` edges from `first` on, once each.
void cover(struct trial *trial, uint32_t first, uint32_t count);
void crash(struct trial *trial, int signal);

struct fake {
    struct executor executor;
    fake_target *target;
    void *context;
    bool native;
    uint64_t age, runs, batches;
    struct edge_hit hits[BATCH_MAX_INPUTS][FAKE_EDGES];
};

struct fixture {
    struct fake traced, native;
    struct executor *cmplog;       // or NULL
    struct fuzzer_options options; // change them before fixture_fuzz
    bool stop_at_crash;
    bool samples;
    bool takes_sessions;
    bool refuse_finds; // the listener fails on anything but a seed

    struct finding findings[FIXTURE_MAX_FINDINGS]; // a queue entry's input follows its trimming
    size_t finding_count;
    char notes[16384];
    uint64_t ticks;
    struct fuzzer_stats stats;
    struct error error;
    volatile sig_atomic_t stop;
};

struct fixture *fixture_open(fake_target *target, uint64_t max_execs);
void fixture_close(struct fixture *fixture);

// Runs a whole campaign from seeds that are named by their contents.
bool fixture_fuzz(struct fixture *fixture, const char *const *seeds);
#define SEEDS(...) ((const char *[]){__VA_ARGS__, NULL})
#define FUZZ(fixture, ...)                                                                         \
    cr_assert(fixture_fuzz(fixture, SEEDS(__VA_ARGS__)), "%s", (fixture)->error.message)

// The finding with this kind and id, or NULL.
struct finding *fixture_finding(struct fixture *fixture, enum finding_kind kind, uint32_t id);

// How often the log has this text.
size_t fixture_noted(const struct fixture *fixture, const char *text);
