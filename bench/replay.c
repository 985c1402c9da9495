// Usage: bench_replay DIRECTORY SECONDS TARGET [ARGS]
//
// Runs the files in DIRECTORY over and over as a campaign would, edges included, and prints
// executions a second. Starting the target and translating it are part of the time.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "seeds/seeds.h"
#include "target/back_ends.h"
#include "target/target.h"

enum {
    TIMEOUT_MS = 1000
};

static size_t fill(struct input *batch, const struct seed_list *corpus, size_t first)
{
    size_t count = 0;
    for (; count < BATCH_MAX_INPUTS && first + count < corpus->count; count++)
        batch[count] =
            (struct input){corpus->items[first + count].data, corpus->items[first + count].size};
    return count;
}

static bool run_corpus(const struct target *target, const struct seed_list *corpus,
                       struct error *error)
{
    struct input batch[BATCH_MAX_INPUTS];
    struct run runs[BATCH_MAX_INPUTS];
    for (size_t done = 0, count; (count = fill(batch, corpus, done)); done += count) {
        if (!target_run(target, batch, count, runs, error))
            return false;
        for (size_t i = 0; i < count; i++)
            if (runs[i].edges.count == 0)
                return fail(error, "%s gave no edges", corpus->items[done + i].path);
    }
    return true;
}

static bool replay(const struct seed_list *corpus, double seconds, char **command,
                   const struct log *log, struct error *error)
{
    const struct target_config options = {.command = command,
                                          .trace = &translate_back_end,
                                          .reset = RESET_RESTORE,
                                          .favours_speed = true};
    uint64_t start = clock_micros(), execs = 0;
    struct target target;
    if (!target_open(&target, &options, log, error))
        return false;
    target.request.timeout_ms = TIMEOUT_MS;

    bool ok = true;
    double elapsed = 0;
    while (ok && elapsed < seconds) {
        ok = run_corpus(&target, corpus, error);
        execs += corpus->count;
        elapsed = (double)(clock_micros() - start) / 1e6;
    }
    target_close(&target);
    if (ok)
        printf("%.1f\n", (double)execs / elapsed);
    return ok;
}

int main(int argc, char **argv)
{
    double seconds = argc > 3 ? strtod(argv[2], NULL) : 0;
    if (!(seconds > 0)) {
        fputs("usage: bench_replay DIRECTORY SECONDS TARGET [ARGS]\n", stderr);
        return 2;
    }
    const struct log log = {0};
    struct error error;
    struct seed_list corpus = {0};
    bool ok = seeds_load(&corpus, argv[1],
                         (struct seed_limits){INPUT_MAX_SIZE, .allow_empty = true}, &log, &error) &&
              replay(&corpus, seconds, argv + 3, &log, &error);
    if (!ok)
        log_note(&log, "%s", error.message);
    seeds_close(&corpus);
    return !ok;
}
