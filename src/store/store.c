#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "store/names.h"
#include "store/place.h"
#include "store/target_variables.h"

// AFL's secondaries read only from an instance that has this file.
static const char main_mark[] = "is_main_node";

static bool write_record(const struct store *store, const char *name,
                         void (*record)(FILE *, const struct campaign_facts *), struct error *error)
{
    struct draft draft;
    record(draft_open(&draft), &store->facts);
    return instance_write_draft(&store->instance, name, &draft, error);
}

static bool describe(struct store *store, struct error *error)
{
    store->described = store->facts.target; // until then, the target's libraries are unknown
    if (!store->facts.function)
        unlinkat(store->instance.fd, FUNCTION_FILE, 0);
    return (!store->facts.function || write_record(store, FUNCTION_FILE, record_function, error)) &&
           write_record(store, "cmdline", record_cmdline, error) &&
           write_record(store, "fuzzer_setup", record_setup, error) &&
           write_record(store, ENVIRONMENT_FILE, record_environment, error) &&
           write_record(store, "cwd", record_directory, error);
}

static bool open_plot(const struct store *store, struct error *error)
{
    if (instance_keep_whole_lines(&store->instance, "plot_data"))
        return true;
    struct draft plot;
    record_plot_header(draft_open(&plot));
    return instance_write_draft(&store->instance, "plot_data", &plot, error);
}

// `format` comes first, so that whatever a kill leaves of the rest is known for a campaign.
static bool lay_out(const struct store *store, struct error *error)
{
    const struct instance *instance = &store->instance;
    unlinkat(instance->fd, main_mark, 0);
    return instance_write(instance, "format", FORMAT_LINE, strlen(FORMAT_LINE), false, error) &&
           instance_make_folder(instance, finding_folder(FINDING_QUEUE), error) &&
           instance_make_folder(instance, finding_folder(FINDING_CRASH), error) &&
           instance_make_folder(instance, finding_folder(FINDING_HANG), error) &&
           open_plot(store, error) &&
           (!store->facts.is_main || instance_write(instance, main_mark, "", 0, false, error));
}

static bool move_in(struct store *store, struct error *error)
{
    const char *path = store->instance.path;
    enum occupant occupant = place_occupant(path);
    store->worth_keeping = occupant != OCCUPANT_NONE;
    if (occupant == OCCUPANT_OTHER)
        return fail(error, "%s holds files but no campaign; choose another folder with -o", path);
    if (occupant == OCCUPANT_NEWER)
        return fail(error,
                    "%s was written by a later version of truzz-pt; use that version, or choose "
                    "another folder with -o and give -i %s/queue",
                    path, path);
    if (!earlier_runs_open(&store->earlier, &store->instance, error))
        return false;

    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        store->next_ids[kind] = listing_next_id(&store->earlier.saved[kind]);
    store->plotted = earlier_runs_end(&store->earlier);
    store->facts.earlier = &store->earlier.recorded;
    // An earlier command stays on record until this one has been seen to work.
    return lay_out(store, error) && (store->next_ids[FINDING_QUEUE] > 0 || describe(store, error));
}

bool store_open(struct store *store, const char *output, const struct campaign_facts *facts,
                const struct log *log, struct error *error)
{
    *store = (struct store){.facts = *facts};
    char *chosen = output ? NULL : place_default_output(facts->command, facts->function, log);
    bool claimed = instance_open(&store->instance, output ? output : chosen,
                                 facts->name ? facts->name : DEFAULT_INSTANCE, error);
    free(chosen);
    if (claimed && move_in(store, error))
        return true;
    if (claimed)
        store_close(store);
    return false;
}

void store_close(struct store *store)
{
    if (store->facts.is_main)
        unlinkat(store->instance.fd, main_mark, 0);
    if (!store->worth_keeping)
        instance_erase(&store->instance);
    instance_close(&store->instance);
    earlier_runs_close(&store->earlier);
    for (size_t id = 0; id < store->queue_count; id++)
        free(store->queue[id].path);
    free(store->queue);
}

uint32_t store_adopt(struct store *store, uint32_t file_id)
{
    RESERVE(store->queue, store->queue_capacity, store->queue_count + 1);
    store->queue[store->queue_count].id = file_id;
    return (uint32_t)store->queue_count++;
}

uint32_t store_file_id(const struct store *store, uint32_t entry)
{
    return entry < store->queue_count ? store->queue[entry].id : entry;
}

static char *choose_path(const struct store *store, struct finding finding,
                         const struct input_context *context)
{
    struct moment before = earlier_runs_end(&store->earlier);
    finding.id = store->next_ids[finding.kind];
    finding.time_ms += before.ms;
    finding.execs += before.execs;
    finding.origin.parent = store_file_id(store, finding.origin.parent);
    finding.origin.partner = store_file_id(store, finding.origin.partner);

    char *name = finding_name(&finding, context, store->facts.extension);
    char *path = format_string("%s/%s", finding_folder(finding.kind), name);
    free(name);
    return path;
}

// As in AFL, crashes/ is empty until there is a crash. A user may clear away a folder of faults.
static bool prepare_for(const struct store *store, enum finding_kind kind, struct error *error)
{
    if (kind == FINDING_QUEUE)
        return true;
    return instance_make_folder(&store->instance, finding_folder(kind), error) &&
           (kind != FINDING_CRASH || store->next_ids[kind] > 0 ||
            write_record(store, "crashes/README.txt", record_crash_readme, error));
}

static bool save_sidecars(const struct instance *instance, const struct input_context *context,
                          struct error *error)
{
    char folder[32];
    snprintf(folder, sizeof folder, SIDECARS_FOLDER "/%08" PRIx32, context->sidecar_id);
    if (!context->sidecar_count || faccessat(instance->fd, folder, F_OK, 0) == 0)
        return true;
    return instance_make_folder(instance, SIDECARS_FOLDER, error) &&
           (input_context_save(context, instance->fd, folder) ||
            fail(error, "cannot write %s/%s: %s; check the space there", instance->path, folder,
                 strerror(errno)));
}

static void rescue(struct input crash, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    char *path = format_string("%s/truzz-crash.XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkstemp(path);
    if (fd >= 0) {
        struct error cause = *error;
        if (file_write_all(fd, crash.data, crash.size))
            error_set(error, "%s (the crash is in %s)", cause.message, path);
        else
            unlink(path);
        close(fd);
    }
    free(path);
}

bool store_save(struct store *store, const struct finding *finding, struct error *error)
{
    enum finding_kind kind = finding->kind;
    struct input_context context =
        store->contexts ? *contexts_selected(store->contexts)
                        : (struct input_context){.extension = (char *)store->facts.extension};
    char *path = choose_path(store, *finding, &context);
    if ((kind == FINDING_CRASH && !store->described && !describe(store, error)) ||
        !prepare_for(store, kind, error) || !save_sidecars(&store->instance, &context, error) ||
        !instance_write(&store->instance, path, finding->input.data, finding->input.size,
                        kind == FINDING_CRASH, error)) {
        if (kind == FINDING_CRASH)
            rescue(finding->input, error);
        free(path);
        return false;
    }

    store->worth_keeping |= kind != FINDING_QUEUE || !finding->origin.seed_name;
    uint32_t file_id = store->next_ids[kind]++;
    if (kind == FINDING_QUEUE) {
        uint32_t entry = store_adopt(store, file_id);
        store->queue[entry].path = path;
    } else {
        free(path);
    }
    return true;
}

bool store_replace(struct store *store, uint32_t id, struct input input, struct error *error)
{
    if (id >= store->queue_count)
        return fail(error, "queue entry %u was never saved", id);
    return !store->queue[id].path || instance_write(&store->instance, store->queue[id].path,
                                                    input.data, input.size, false, error);
}

bool store_record(struct store *store, const struct fuzzer_stats *stats,
                  const struct history *history, struct error *error)
{
    if (!instance_check_folder(&store->instance, finding_folder(FINDING_QUEUE), error) ||
        (!store->described && !describe(store, error)))
        return false;

    struct fuzzer_stats shown = *stats;
    shown.current_entry = store_file_id(store, stats->current_entry);
    struct draft draft;
    record_stats(draft_open(&draft), &store->facts, &shown, history);
    if (!instance_write_draft(&store->instance, "fuzzer_stats", &draft, error))
        return false;
    store->worth_keeping = true;

    record_plot_row(draft_open(&draft), &shown, rate_between(store->plotted, history->now));
    store->plotted = history->now;
    char *row = draft_finish(&draft);
    bool ok = instance_append(&store->instance, "plot_data", row, draft.size, error);
    free(row);
    return ok;
}
