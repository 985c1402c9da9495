// Runs an input natively and under the heap checker, and says what is wrong with it.
#pragma once

#include "target/target.h"
#include "triage/causes.h"
#include "triage/symbols.h"

struct replayer {
    struct target *target;
    struct symbols *symbols;  // owns the paths in diagnoses
    struct executor *checker; // the target's, unless a caller clears it or it fails
    const struct log *log;
    struct request request;    // at first, the target's. With a schedule, no run is native
    struct observer *observer; // is shown each run that ends in a bug; or NULL
    uint32_t hang_ms; // the time-out for inputs that are expected to hang; 0 if hangs are no bugs
    struct causes hangs;  // that have lasted that long
    bool is_hasty;        // a repeat of a hang gets only a moment in which to reach its loop
    bool lacks_allocator; // the checker sees only the stack and the globals
    bool expects_flood;   // the last input reached the memory limit
};

struct examination {
    struct run run; // the native one: its outcome and its code
    bool shows_bug;
    bool may_be_deadlock; // it hangs, and its threads wait only for each other
    struct diagnosis diagnosis;
};

void replayer_open(struct replayer *replayer, struct target *target, const struct log *log);
void replayer_close(struct replayer *replayer);

bool replayer_run(struct replayer *replayer, struct input input, struct examination *examination,
                  struct error *error);

// Likewise, in the way that has given this diagnosis.
bool replayer_repeat(struct replayer *replayer, struct input input,
                     const struct diagnosis *diagnosis, struct examination *examination,
                     struct error *error);

// Likewise, with only the runs that it takes to confirm it. The new diagnosis may lack notes.
bool replayer_repeat_briefly(struct replayer *replayer, struct input input,
                             const struct diagnosis *diagnosis, struct examination *examination,
                             struct error *error);
// As replayer_run, and a few times more while the target exits as if nothing were wrong.
bool replayer_insist(struct replayer *replayer, struct input input, struct examination *examination,
                     struct error *error);

// Likewise for a file, whose name may give its schedule, or say that it is expected to hang.
// `schedule` may be 0.
bool replayer_run_saved(struct replayer *replayer, const char *path, struct input input,
                        uint32_t schedule, struct examination *examination, struct error *error);
bool is_saved_as_hang(const char *path);

bool replayer_must_stop(const struct replayer *replayer);

// Whether it shows the same kind of bug, with the same cause.
bool examination_confirms(const struct examination *examination, const struct diagnosis *diagnosis);

// Runs a batch under the heap checker, which the replayer must have, with time to spare.
bool replayer_check(struct replayer *replayer, const struct input *inputs, size_t count, bool fresh,
                    struct run *runs, struct error *error);
