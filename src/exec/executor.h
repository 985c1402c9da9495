// An executor runs a batch of inputs and gives an outcome and an edge set for each, in order.
// Nothing above it knows how the edges were obtained.
#pragma once

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/limits.h"
#include "base/error.h"
#include "base/input.h"
#include "coverage/edge_set.h"
#include "coverage/novelty.h"
#include "exec/heap_fault.h"
#include "exec/observed_calls.h"
#include "exec/observer.h"
#include "exec/operands.h"

enum {
    PATIENT_TIMEOUT_MS = 1000, // AFL's line between slow and hung
    MAX_SCHEDULE = 1 << 30,
    FILL_LIMIT_MS = 30000, // more, for a native run to reach the memory limit
    MAX_WAIT_MS = 30000,   // for request.wait_ms
};

static inline bool is_large(size_t input_size)
{
    return input_size > USUAL_MAX_SIZE;
}

// Whether a batch of so many inputs, with so many bytes in all, takes another.
static inline bool batch_has_room(size_t count, size_t bytes)
{
    return count < BATCH_MAX_INPUTS && bytes < BATCH_FULL_BYTES;
}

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
    bool had_threads;      // that the runtime has scheduled
    bool had_children;     // under the translator
    bool read_past_end;    // of its input
    bool was_idle;         // it exits with 0 because it could only wait
    bool is_deadlock;      // for OUTCOME_HANG: its threads wait for each other
    bool has_new_case;    // of a switch: no earlier run that exited has taken it; see watches_cases
    uint32_t skipped_ms;  // of waiting, which a native run would spend
    const char *why_lost; // for OUTCOME_LOST: the cause and the remedy; NULL if told to stop
    uint32_t retries;     // earlier tries, which were lost by chance
    struct edge_set edges; // after the snapshot; valid until the executor's next batch
    uint64_t branches;     // the sum of the hit counts: a cost that, unlike time, repeats

    // From the executors made for them, and valid as long as `edges`.
    struct operand_log operands;
    struct edge_set cmplog_edges; // those of the run that gave `operands`, if that was another
    const struct heap_fault *heap_fault; // with OUTCOME_CRASH and SIGABRT; or NULL
    bool heap_checked;                   // false if the checker found no allocator to stand in for
    const struct observed_calls *calls;
    struct input dialogue;         // as in abi/session.h, if the request asks for it
    const struct crash_dump *dump; // of a crash, if it is the last of its batch; or NULL
};

// How one batch is to be run. A zeroed struct sets no limit.
struct request {
    uint32_t timeout_ms;               // for each run
    const volatile sig_atomic_t *stop; // if set and non-zero, the rest of the batch is lost at once
    bool fresh;                        // start in a process that no earlier input has touched
    bool no_retries;                   // a run that is lost by chance is not tried again
    bool keeps_dialogue;               // of a batch of one session
    bool raw_exits;                    // an exit is never taken for a crash
    bool shows_output;                 // for a native run: its stdout and stderr are ours
    bool is_punctual;  // for an inspection: a run that is filling memory gets no more time
    uint32_t wait_ms;  // for a native run: more time, in which it may sleep
    uint32_t schedule; // for the executor that tries them: the first run's, counting up; or 0
    struct observer *observer;   // for the checker, for schedules and for inspections; or NULL
    struct site_list only_sites; // a hint to cmplog, for which other sites are lost time
    // If set, a run that surely is no crash and adds nothing to this may come without its edges,
    // unless its index is a multiple of RUNS_PER_SAMPLE. It is always the same one, and forgets
    // nothing.
    const struct novelty *known;
};

static inline bool request_is_stopped(const struct request *request)
{
    return request->stop && *request->stop;
}

// Turns into crashes those runs whose exit stands for one.
struct exit_check {
    bool (*apply)(struct exit_check *self, struct request request, const struct input *inputs,
                  size_t count, struct run *runs, struct error *error);
};

// An executor with state embeds this as its first member, and keeps the fields up to date.
struct executor {
    bool (*run)(struct executor *self, const struct input *inputs, size_t count, struct run *runs,
                struct error *error);
    void (*close)(struct executor *self);
    // For --reset auto: takes the fastest way that is right for these inputs. May be NULL.
    bool (*choose_reset)(struct executor *self, struct request request, const struct input *inputs,
                         size_t count, struct error *error);
    // Logs how it runs the target, if there is more to say than --trace and --reset. May be NULL.
    void (*describe)(const struct executor *self);
    // Steps through the dictionary that the target offers, from an `*offset` of 0. Gives a token's
    // size, or 0 after the last. May be NULL.
    uint8_t (*next_token)(const struct executor *self, uint32_t *offset, const uint8_t **bytes);

    struct request request;        // of the batch in progress
    struct exit_check *exit_check; // or NULL

    const char *reset_name;  // how it resets the target between runs
    bool takes_long_batches; // of up to LONG_BATCH_INPUTS, with no more bytes than a usual one
    bool restores;           // in place, rather than by a fork
    struct edge_set startup_edges; // that every run hits before the snapshot; after the first batch
    uint64_t start_us;             // what the target's last start took. A native run takes that too
    // It cannot tell whether a run reads its input, but a translated run of the target would.
    bool assumes_reading;
    // Some paths that the target has sought in vain, in its start and in the last batch, each with
    // a NUL if it can be believed. NULL where it cannot tell.
    const char *missing;
    size_t missing_size;
    uint32_t map_size;          // if its edges are the slots of a map, where they may collide
    struct trace_edges *traces; // if its edges come from PT packets
};

// Runs 1 to BATCH_MAX_INPUTS inputs, or a long batch. False if the executor broke, not the target.
static inline bool executor_run(struct executor *executor, struct request request,
                                const struct input *inputs, size_t count, struct run *runs,
                                struct error *error)
{
    struct exit_check *check = request.raw_exits ? NULL : executor->exit_check;
    executor->request = request;
    return executor->run(executor, inputs, count, runs, error) &&
           (!check || check->apply(check, request, inputs, count, runs, error));
}
