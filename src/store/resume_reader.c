#include "store/resume_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/names.h"

static struct origin read_origin(const struct heritage *heritage, const char *name)
{
    struct origin origin = {.parent = NO_ENTRY, .partner = NO_ENTRY, .stage = "resume"};
    uint32_t source;
    if (name_field(name, "sync"))
        origin.peer = name_field(name, "sync");
    else if (!name_number(name, "src", &source))
        origin.seed_name = name;
    else if (map_get(&heritage->entries, source, 0) != MAP_ABSENT)
        origin.parent = map_get(&heritage->entries, source, 0);
    return origin;
}

static bool read_relic(void *context, enum finding_kind kind, size_t index, struct relic *relic)
{
    struct heritage *heritage = context;
    const char *name = heritage->store->past.saved[kind].files[index].name;
    const struct instance *instance = &heritage->store->instance;
    char *path = format_string("%s/%s/%s", instance->path, finding_folder(kind), name);
    size_t size;
    uint32_t input_context;
    struct error why;
    free(heritage->data);
    bool ok = instance_read(instance, path + strlen(instance->path) + 1, INPUT_MAX_SIZE,
                            &heritage->data, &size, &why) &&
              contexts_of_finding(heritage->harness, path, &input_context, &why);
    free(path);
    if (ok)
        *relic = (struct relic){
            {heritage->data, (uint32_t)size}, name, read_origin(heritage, name), input_context};
    else
        log_note(heritage->log, "%s; skipped", why.message);
    return ok;
}

static void note_queued(void *context, size_t index)
{
    struct heritage *heritage = context;
    const struct listed_file *file = &heritage->store->past.saved[FINDING_QUEUE].files[index];
    map_put(&heritage->entries, file->id, 0, store_adopt(heritage->store, file->id));
}

void heritage_open(struct heritage *heritage, struct store *store, struct harness *harness,
                   bool same_target, const struct log *log)
{
    *heritage = (struct heritage){
        .legacy = {.read = read_relic, .queued = note_queued, .context = heritage},
        .store = store,
        .log = log,
        .harness = harness,
    };
    struct legacy *legacy = &heritage->legacy;
    legacy->stats = store->past.recorded.stats;
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        legacy->counts[kind] = store->past.saved[kind].count;

    struct error ignored; // a campaign from before checkpoints, or of AFL's, has none
    if (same_target)
        instance_read(&store->instance, CHECKPOINT_FILE, SIZE_MAX, &legacy->checkpoint,
                      &legacy->checkpoint_size, &ignored);
}

void heritage_close(struct heritage *heritage)
{
    free(heritage->legacy.checkpoint);
    free(heritage->data);
    map_close(&heritage->entries);
}
