#include "campaign/store_listener.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "exec/crash_text.h"
#include "store/names.h"

enum {
    RECORD_MS = 5000, // between updates of fuzzer_stats and plot_data; AFL's plot interval
    CHECKPOINT_PAUSE_FACTOR = 200, // times as long as the last took: large ones cost 0.5% at most
};

static void tell_of_crash(struct scribe *scribe, const struct finding *finding)
{
    const char *seed = finding->origin.seed_name;
    char *cause =
        finding->heap_fault
            ? heap_fault_summary(finding->heap_fault)
            : format_string("%s",
                            crash_text(finding->crash, finding->signal, finding->exit_status).text);
    log_note(&scribe->audience->log, "%s crash%s%s, by %s: see %s/%s",
             finding->id == 0 ? "first" : "new", seed ? ", on the seed " : "", seed ? seed : "",
             cause, scribe->store->instance.path, finding_folder(finding->kind));
    scribe->told_of_crash = true;
    free(cause);
}

static bool on_found(void *context, const struct finding *finding, struct error *error)
{
    struct scribe *scribe = context;
    if (!store_save(scribe->store, finding, error))
        return false;
    peers_found(scribe->peers);
    // A seed's fault is always news, since the user takes it for a healthy file.
    if (finding->kind == FINDING_CRASH &&
        (!scribe->told_of_crash || (finding->heap_fault && finding->origin.seed_name)))
        tell_of_crash(scribe, finding);
    // Last, because it ends the life of the finding's heap fault.
    return finding->kind != FINDING_CRASH ||
           ledger_add(scribe->ledger, scribe->store->next_ids[FINDING_CRASH] - 1, finding->input,
                      error);
}

static bool on_trimmed(void *context, uint32_t id, struct input input, struct error *error)
{
    struct scribe *scribe = context;
    return store_replace(scribe->store, id, input, error);
}

static void remember(struct scribe *scribe, const struct campaign_stats *run)
{
    const struct past *past = &scribe->store->past;
    const struct campaign_stats *stats = &scribe->stats;
    scribe->stats = past_add(past, run);
    scribe->stats.bugs = scribe->ledger->causes.bug_count;
    scribe->history.start = past_end(past);
    if (scribe->recording)
        history_add(&scribe->history,
                    (struct moment){stats->elapsed_ms, stats->execs, stats->edges_found});
}

static bool write_figures(struct scribe *scribe, struct error *error)
{
    scribe->next_record_ms = scribe->stats.elapsed_ms + RECORD_MS;
    return store_record(scribe->store, &scribe->stats, &scribe->history, error);
}

static bool write_checkpoint(struct scribe *scribe, struct error *error)
{
    uint64_t began = clock_micros();
    size_t size;
    uint8_t *bytes = campaign_checkpoint(scribe->campaign, &size);
    bool ok = instance_write(&scribe->store->instance, CHECKPOINT_FILE, bytes, size, false, error);
    free(bytes);
    scribe->next_checkpoint_us = began + (clock_micros() - began) * CHECKPOINT_PAUSE_FACTOR;
    return ok;
}

static bool on_tick(void *context, const struct campaign_stats *run, struct error *error)
{
    struct scribe *scribe = context;
    remember(scribe, run);
    scribe->audience->update(scribe->audience, &scribe->stats);
    if (!scribe->recording)
        return true;
    return scribe->stats.elapsed_ms < scribe->next_record_ms ||
           (write_figures(scribe, error) &&
            (clock_micros() < scribe->next_checkpoint_us || write_checkpoint(scribe, error)));
}

struct observer scribe_observer(struct scribe *scribe)
{
    return (struct observer){
        .found = on_found, .trimmed = on_trimmed, .tick = on_tick, .context = scribe};
}

bool scribe_record(struct scribe *scribe, struct error *error)
{
    scribe->recording = true;
    remember(scribe, campaign_stats(scribe->campaign));
    return write_figures(scribe, error) && write_checkpoint(scribe, error);
}
