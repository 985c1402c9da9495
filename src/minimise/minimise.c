#include "minimise/minimise.h"

#include "base/random.h"
#include "coverage/bucket.h"

struct hang_test {
    struct executor *executor;
    struct request request;
};

// One at a time: a second hang in a batch would be a long wait for nothing.
static bool check_hang(void *context, const struct input *candidates, size_t count, size_t *first,
                       struct error *error)
{
    const struct hang_test *test = context;
    for (*first = 0; *first < count; ++*first) {
        struct run run;
        if (!executor_run(test->executor, test->request, &candidates[*first], 1, &run, error))
            return false;
        if (run.outcome == OUTCOME_HANG)
            break;
    }
    return true;
}

bool minimise_hang(struct shrink *shrink, struct executor *executor, struct request request,
                   struct error *error)
{
    shrink->test = check_hang;
    struct hang_test test = {executor, request};
    shrink->context = &test;
    bool ok = shrink_run(shrink, error);
    shrink->context = NULL;
    return ok;
}

struct path_test {
    struct executor *executor;
    struct request request;
    bool edges_only;
    uint64_t path;
};

static uint64_t path_of(const struct run *run, bool edges_only)
{
    uint64_t sum = edges_only ? 0 : path_hash(run->edges);
    for (uint32_t i = 0; edges_only && i < run->edges.count; i++)
        sum += scramble(run->edges.hits[i].id + 1ULL);
    return sum ^ scramble((uint64_t)run->outcome << 32 | (uint32_t)run->code);
}

static bool check_path(void *context, const struct input *candidates, size_t count, size_t *first,
                       struct error *error)
{
    const struct path_test *test = context;
    struct run runs[BATCH_MAX_INPUTS];
    if (!executor_run(test->executor, test->request, candidates, count, runs, error))
        return false;
    *first = 0;
    while (*first < count && path_of(&runs[*first], test->edges_only) != test->path)
        ++*first;
    return true;
}

bool minimise_path(struct shrink *shrink, struct executor *executor, struct request request,
                   bool edges_only, struct error *error)
{
    struct input twice[] = {{shrink->data, shrink->size}, {shrink->data, shrink->size}};
    struct run runs[2];
    if (!executor_run(executor, request, twice, 2, runs, error))
        return false;
    if (runs[0].outcome == OUTCOME_LOST || runs[1].outcome == OUTCOME_LOST) {
        const char *why = runs[0].why_lost ? runs[0].why_lost : runs[1].why_lost;
        return !why || fail(error, "%s", why);
    }
    struct path_test test = {executor, request, edges_only, path_of(&runs[0], edges_only)};
    if (path_of(&runs[1], edges_only) != test.path)
        return fail(error, "two runs of the input take different paths, so there is none to keep; "
                           "try --edges-only, or --skip-module for the part that varies");

    shrink->test = check_path;
    shrink->context = &test;
    bool ok = shrink_run(shrink, error);
    shrink->context = NULL;
    return ok;
}
