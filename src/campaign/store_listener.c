#include "campaign/store_listener.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/figures.h"
#include "base/memory.h"
#include "exec/crash_text.h"
#include "store/names.h"
#include "target/target.h"

enum {
    RECORD_MS = 5000, // between updates of fuzzer_stats and plot_data; AFL's plot interval
    CHECKPOINT_PAUSE_FACTOR = 200, // times as long as the last took: large ones cost 0.5% at most
};

static void tell_of_crash(struct store_listener *self, const struct finding *finding)
{
    const char *seed = finding->origin.seed_name;
    char *cause =
        finding->heap_fault
            ? heap_fault_summary(finding->heap_fault)
            : format_string("%s",
                            crash_text(finding->crash, finding->signal, finding->exit_status).text);
    log_note(&self->display->log, "%s crash%s%s, by %s%s: see %s/%s",
             finding->id == 0 ? "first" : "new", seed ? ", on the seed " : "", seed ? seed : "",
             cause, finding->schedule ? ", in one order of the threads" : "",
             self->store->instance.path, finding_folder(finding->kind));
    if (finding->heap_fault && finding->heap_fault->other_count)
        log_note(&self->display->log,
                 "that input has %zu faults in all; `truzz-pt run --heap-check "
                 "all` shows each",
                 finding->heap_fault->other_count + 1);
    self->told_of_crash = true;
    free(cause);
}

static bool on_found(void *context, const struct finding *finding, struct error *error)
{
    struct store_listener *self = context;
    if (!store_save(self->store, finding, error))
        return false;
    peers_found(self->peers);
    // A seed's fault is always news, since the user takes it for a healthy file.
    if (finding->kind == FINDING_CRASH &&
        (!self->told_of_crash || (finding->heap_fault && finding->origin.seed_name)))
        tell_of_crash(self, finding);
    self->bug_list->replayer.request.timeout_ms = fuzzer_native_timeout_ms(self->fuzzer);
    // Last, because it ends the life of the finding's heap fault.
    return finding->kind != FINDING_CRASH ||
           bug_list_add(self->bug_list, self->store->next_ids[FINDING_CRASH] - 1, finding, error);
}

static bool on_trimmed(void *context, uint32_t id, struct input input, struct error *error)
{
    struct store_listener *self = context;
    return store_replace(self->store, id, input, error);
}

// --trace auto may change the back end at any time, and the reset mode with it.
static void follow_back_end(struct store_listener *self)
{
    struct campaign_facts *facts = &self->store->facts;
    const char *trace = facts->target->back_end->name, *reset = facts->target->executor->reset_name;
    if (trace == facts->trace && reset == facts->reset)
        return;
    facts->trace = trace;
    facts->reset = reset;
    char *label = format_string("%s, %s", trace, reset);
    self->display->label(self->display, label);
    free(label);
}

static void remember(struct store_listener *self, const struct fuzzer_stats *run)
{
    const struct earlier_runs *earlier = &self->store->earlier;
    const struct fuzzer_stats *stats = &self->stats;
    follow_back_end(self);
    self->stats = earlier_runs_add(earlier, run);
    self->stats.bugs = self->bug_list->causes.bug_count;
    self->stats.is_stalled = self->is_stalled;
    self->history.start = earlier_runs_end(earlier);
    if (self->recording)
        history_add(&self->history,
                    (struct moment){stats->elapsed_ms, stats->execs, stats->edges_found});
}

static bool write_figures(struct store_listener *self, struct error *error)
{
    self->next_record_ms = self->stats.elapsed_ms + RECORD_MS;
    return store_record(self->store, &self->stats, &self->history, error);
}

static bool write_checkpoint(struct store_listener *self, struct error *error)
{
    uint64_t began = clock_micros();
    size_t size;
    uint8_t *bytes = fuzzer_checkpoint(self->fuzzer, &size);
    bool ok = instance_write(&self->store->instance, CHECKPOINT_FILE, bytes, size, false, error);
    free(bytes);
    self->next_checkpoint_us = began + (clock_micros() - began) * CHECKPOINT_PAUSE_FACTOR;
    return ok;
}

// A campaign may stall at the same branch again, and is then not told of it twice.
static bool watch_for_stall(struct store_listener *self, const struct fuzzer_stats *run,
                            struct error *error)
{
    bool was_stalled = self->is_stalled;
    self->is_stalled = stall_watch_update(&self->stall_watch, run);
    if (self->is_stalled == was_stalled || !self->explains_stalls)
        return true;
    if (!self->is_stalled)
        return stall_save(&self->store->instance, NULL, error);

    char *lines = stall_explain(self->store->facts.target, self->has_seeds);
    bool ok = stall_save(&self->store->instance, lines, error);
    uint64_t branch = XXH3_64bits(lines, strcspn(lines, "\n"));
    if (branch != self->told_of_stall) {
        log_note(&self->display->log, "stalled: no new edge in the last %s",
                 figure_counted(run->execs - self->stall_watch.execs, "execution").text);
        for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && rest;)
            log_note(&self->display->log, "  %s", line);
    }
    self->told_of_stall = branch;
    free(lines);
    return ok;
}

static bool on_tick(void *context, const struct fuzzer_stats *run, struct error *error)
{
    struct store_listener *self = context;
    if (self->recording && !watch_for_stall(self, run, error))
        return false;
    remember(self, run);
    self->display->update(self->display, &self->stats);
    if (!self->recording)
        return true;
    return self->stats.elapsed_ms < self->next_record_ms ||
           (write_figures(self, error) &&
            (clock_micros() < self->next_checkpoint_us || write_checkpoint(self, error)));
}

static bool knows_crashes(void *context)
{
    const struct bug_list *bug_list = ((const struct store_listener *)context)->bug_list;
    return bug_list->baseline && !bug_list->has_new_bug;
}

struct listener store_listener_interface(struct store_listener *self)
{
    return (struct listener){.found = on_found,
                             .trimmed = on_trimmed,
                             .tick = on_tick,
                             .knows_crashes = knows_crashes,
                             .context = self};
}

bool store_listener_record(struct store_listener *self, struct error *error)
{
    self->recording = true;
    remember(self, fuzzer_stats(self->fuzzer));
    return write_figures(self, error) && write_checkpoint(self, error);
}
