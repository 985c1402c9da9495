#include "functions/trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/stop.h"
#include "exec/crash_text.h"

enum {
    // A guess that is wrong may still look at the input, amid work that has nothing to do with it.
    LEAST_VARYING_PERCENT = 10,
};

static bool run_to_exit(const struct target *target, struct input input, struct run *run,
                        struct error *why)
{
    if (!target_run(target, &input, 1, run, why))
        return false;
    if (run->outcome == OUTCOME_CRASH)
        return fail(why, "it crashes with %s",
                    crash_text(run->crash, run->code, run->exit_status).text);
    if (run->outcome == OUTCOME_LOST)
        return fail(why, "%s", run->why_lost ? run->why_lost : "told to stop");
    return run->outcome == OUTCOME_EXIT || fail(why, "it hangs");
}

// Finds the input with the most edges. The hits of its run do not stay valid.
static bool run_inputs(struct workload *workload, struct input *best, struct run *best_run,
                       struct error *why)
{
    for (size_t i = 0; i < workload->inputs.count; i++) {
        struct input input;
        struct run run;
        if (!workload_read(workload, i, &input, why) ||
            !run_to_exit(&workload->target, input, &run, why))
            return false;
        if (i == 0 || run.edges.count > best_run->edges.count) {
            *best = input;
            *best_run = run;
        }
    }
    return true;
}

// The changed inputs keep the seed's size: a function that takes only that would seem to work, and
// overrun the seed's buffer in a campaign.
static bool depends_on_input(const struct target *target, struct input seed,
                             const struct run *seed_run, bool is_guess, struct error *why)
{
    static const uint8_t masks[] = {0xff, 0x20};
    uint8_t *changed = allocate(seed.size, 1);
    bool differs = false, all_exit = true;
    uint32_t edges = seed_run->edges.count, fewest = edges, most = edges;
    error_set(why, "its edges do not depend on the input");
    for (size_t turn = 0; turn < 2 * COUNT_OF(masks); turn++) {
        size_t kept = turn % 2 ? seed.size / 2 : 0;
        for (size_t i = 0; i < seed.size; i++)
            changed[i] = seed.data[i] ^ (i < kept ? 0 : masks[turn / 2]);
        struct run run;
        if (!run_to_exit(target, (struct input){changed, seed.size}, &run, why)) {
            all_exit = false;
            continue;
        }
        differs |= run.edges.count != edges || run.branches != seed_run->branches;
        fewest = MIN(fewest, run.edges.count);
        most = MAX(most, run.edges.count);
    }
    free(changed);
    return differs &&
           (!is_guess || (all_exit && (most - fewest) * 100 >= most * LEAST_VARYING_PERCENT));
}

// Gives the edges of the best input, or 0 if the call does not work.
static uint32_t try_call(struct workload *workload, const char *call, struct trial_limits limits,
                         struct error *why)
{
    struct input best = {0};
    struct run run = {0};
    workload->config.function = call;
    bool works = (workload->inputs.count == 1 ? workload_start_on_file
                                              : workload_start)(workload, limits.timeout_ms, why) &&
                 run_inputs(workload, &best, &run, why) &&
                 depends_on_input(&workload->target, best, &run, limits.are_guesses, why);
    target_close(&workload->target);
    workload->config.function = NULL;
    return works ? run.edges.count : 0;
}

// A function that ignores the size reads to a NUL, which `data` does not have.
static bool ignores_size(struct workload *workload, const char *call, uint32_t edges,
                         struct trial_limits limits)
{
    const char *size = strstr(strrchr(call, '('), "size");
    if (!size)
        return false;
    char *shortened = format_string("%.*s1%s", (int)(size - call), call, size + strlen("size"));
    struct error ignored;
    bool is_same = try_call(workload, shortened, limits, &ignored) == edges;
    free(shortened);
    return is_same;
}

static void try_candidate(struct candidate *candidate, struct workload *workload,
                          struct trial_limits limits, struct error *why_not)
{
    candidate->edges = 0;
    for (size_t i = 0; i < MAX_SIGNATURES && candidate->signatures[i]; i++) {
        char *call = format_string("%s(%s)", candidate->name, candidate->signatures[i]);
        struct error why = {"it takes no edge"};
        uint32_t edges = try_call(workload, call, limits, &why);
        if (!*why_not->message)
            error_set(why_not, "%s: %s", call, edges ? "it ignores the size" : why.message);
        if (edges <= candidate->edges || ignores_size(workload, call, edges, limits)) {
            free(call);
            continue;
        }
        free(candidate->call);
        candidate->call = call;
        candidate->edges = edges;
    }
}

static size_t count_offered(const struct candidates *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += candidates_offer(list, &list->items[i]);
    return count;
}

void trial_run(struct candidates *list, struct workload *workload, struct trial_limits limits,
               struct error *why_not)
{
    struct log log = workload->log;
    workload->log = silent_log; // each start would say the same
    *why_not->message = '\0';
    for (size_t i = 0; i < list->count && i < limits.tried && !*stop_flag() &&
                       count_offered(list) < limits.offered;
         i++)
        try_candidate(&list->items[i], workload, limits, why_not);
    workload->log = log;
}
