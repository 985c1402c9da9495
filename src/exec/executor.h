// An executor runs a batch of inputs and gives an outcome and an edge set for each, in order.
// Nothing above it knows how the edges were obtained.
#pragma once

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/limits.h"
#include "base/error.h"
#include "coverage/edge_set.h"
#include "exec/heap_fault.h"
#include "exec/operands.h"

struct input {
    const uint8_t *data;
    uint32_t size;
};

enum {
    PATIENT_TIMEOUT_MS = 1000 // AFL's line between slow and hung
};

enum outcome {
    OUTCOME_EXIT,  // `code` is the exit status
    OUTCOME_CRASH, // `code` is the signal
    OUTCOME_HANG,  // stopped at the time-out; the edges are those hit until then
    OUTCOME_LOST,  // not run, or not followed to its end: no edges, and `code` is a signal if that
                   // was seen to end it
};

// What makes a run a crash. All but the first have a nominal signal, for AFL's file names.
enum crash_kind {
    CRASH_SIGNAL,
    CRASH_EXIT,   // SIGABRT: an exit status that the user counts as a crash
    CRASH_PANIC,  // SIGABRT: Rust's, which unwinds and then exits
    CRASH_MEMORY, // SIGKILL: stopped at the memory limit
};

struct run {
    enum outcome outcome;
    int code;
    enum crash_kind crash; // for OUTCOME_CRASH
    bool exits_anyway;     // a crash, though the target itself exits, as after one of a child;
    int exit_status;       // it does so with this status
    bool read_input;       // the target touched its input (true where a back end cannot tell)
    bool used_socket;      // it bound, listened or waited on a socket
    const char *why_lost;  // for OUTCOME_LOST: the cause and the remedy; NULL if told to stop
    uint32_t retries;      // earlier tries, which were lost by chance
    struct edge_set edges; // after the snapshot; valid until the executor's next batch
    uint64_t branches;     // the sum of the hit counts: a cost that, unlike time, repeats

    // From the executors made for them, and valid as long as `edges`.
    struct operand_log operands;
    struct edge_set cmplog_edges; // those of the run that gave `operands`, if that was another
    const struct heap_fault *heap_fault; // with OUTCOME_CRASH and SIGABRT; or NULL
    bool heap_checked;                   // false if the checker found no allocator to stand in for
};

// Turns into crashes those runs whose exit stands for one.
struct exit_check {
    bool (*apply)(struct exit_check *self, const struct input *inputs, size_t count,
                  struct run *runs, struct error *error);
};

struct executor {
    // Runs 1 to BATCH_MAX_INPUTS inputs. False means that the executor broke, not the target.
    bool (*run)(struct executor *self, const struct input *inputs, size_t count, struct run *runs,
                struct error *error);
    // Makes the next input run in a process that no earlier input has touched.
    void (*refresh)(struct executor *self);
    void (*close)(struct executor *self);

    // The edges that every run hits before the snapshot. Valid after the first batch.
    struct edge_set startup_edges;
    // It cannot tell whether a run reads its input, but a translated run of the target would.
    bool assumes_reading;
    // Some paths that the target has sought in vain, in its start and in the last batch, each with
    // a NUL if it can be believed. NULL where a back end cannot tell.
    const char *missing;
    size_t missing_size;
    // What the target's last start took, up to where its runs begin. A native run takes that too.
    uint64_t start_us;
    struct exit_check *exit_check; // or NULL

    // The user of the executor may change these between batches.
    uint32_t timeout_ms;               // for each run; 0 is no limit
    const volatile sig_atomic_t *stop; // if set and non-zero, the rest of a batch is lost at once
    bool no_retries;                   // a run that is lost by chance is not tried again
    struct site_list only_sites; // a hint to a cmplog executor, for which other sites are lost time
};

// As `run`, which takes every exit at its word, and then the executor's exit check.
static inline bool executor_run(struct executor *executor, const struct input *inputs, size_t count,
                                struct run *runs, struct error *error)
{
    struct exit_check *check = executor->exit_check;
    return executor->run(executor, inputs, count, runs, error) &&
           (!check || check->apply(check, inputs, count, runs, error));
}

static inline bool executor_must_stop(const struct executor *executor)
{
    return executor->stop && *executor->stop;
}
