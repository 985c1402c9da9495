// Runs an input natively and under the heap checker, and says what is wrong with it.
#pragma once

#include "target/target.h"
#include "triage/symbols.h"

struct examiner {
    struct harness *harness;
    struct symbols *symbols;  // owns the paths in diagnoses
    struct executor *checker; // the harness's, unless a caller clears it or it fails
    const struct log *log;
    bool lacks_allocator; // the checker sees only the stack
    bool expects_flood;   // the last input reached the memory limit
};

struct examination {
    struct run run; // the native one: its outcome and its code
    bool shows_bug;
    struct diagnosis diagnosis;
};

// The time-out and the stop flag are those of the harness's native executor.
void examiner_open(struct examiner *examiner, struct harness *harness, const struct log *log);
void examiner_close(struct examiner *examiner);

bool examiner_run(struct examiner *examiner, struct input input, struct examination *examination,
                  struct error *error);

// Likewise, and a few times more while the target exits as if nothing were wrong.
bool examiner_insist(struct examiner *examiner, struct input input, struct examination *examination,
                     struct error *error);

bool examiner_must_stop(const struct examiner *examiner);

// Whether it shows the same kind of bug, with the same cause.
bool examination_confirms(const struct examination *examination, const struct diagnosis *diagnosis);

// Runs a batch under the heap checker, which the examiner must have, with time to spare.
bool examiner_check(struct examiner *examiner, const struct input *inputs, size_t count,
                    struct run *runs, struct error *error);
