#include "store/resume_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "store/names.h"

static struct origin read_origin(const struct resume_reader *resume_reader, const char *name)
{
    struct origin origin = {.parent = NO_ENTRY, .partner = NO_ENTRY, .stage = "resume"};
    uint32_t source;
    if (name_field(name, "sync"))
        origin.peer = name_field(name, "sync");
    else if (!name_number(name, "src", &source))
        origin.seed_name = name;
    else if (map_get(&resume_reader->entries, source, 0) != MAP_ABSENT)
        origin.parent = map_get(&resume_reader->entries, source, 0);
    return origin;
}

static bool read_saved_input(void *context, enum finding_kind kind, size_t index,
                             struct saved_input *saved_input)
{
    struct resume_reader *resume_reader = context;
    const char *name = resume_reader->store->earlier.saved[kind].files[index].name;
    const struct instance *instance = &resume_reader->store->instance;
    char *path = format_string("%s/%s/%s", instance->path, finding_folder(kind), name);
    size_t size;
    uint32_t input_context;
    struct error why;
    free(resume_reader->data);
    bool ok = instance_read(instance, path + strlen(instance->path) + 1, INPUT_MAX_SIZE,
                            &resume_reader->data, &size, &why) &&
              contexts_of_finding(resume_reader->target, path, &input_context, &why);
    free(path);
    if (ok)
        *saved_input = (struct saved_input){{resume_reader->data, (uint32_t)size},
                                            name,
                                            read_origin(resume_reader, name),
                                            input_context,
                                            name_schedule(name)};
    else
        log_note(resume_reader->log, "%s; skipped", why.message);
    return ok;
}

static void note_queued(void *context, size_t index)
{
    struct resume_reader *resume_reader = context;
    const struct listed_file *file =
        &resume_reader->store->earlier.saved[FINDING_QUEUE].files[index];
    map_put(&resume_reader->entries, file->id, 0, store_adopt(resume_reader->store, file->id));
}

void resume_reader_open(struct resume_reader *resume_reader, struct store *store,
                        struct target *target, bool same_target, const struct log *log)
{
    *resume_reader = (struct resume_reader){
        .resume_state = {.read = read_saved_input, .queued = note_queued, .context = resume_reader},
        .store = store,
        .log = log,
        .target = target,
    };
    struct resume_state *resume_state = &resume_reader->resume_state;
    resume_state->stats = store->earlier.recorded.stats;
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        resume_state->counts[kind] = store->earlier.saved[kind].count;

    struct error ignored; // a campaign from before checkpoints, or of AFL's, has none
    if (same_target)
        instance_read(&store->instance, CHECKPOINT_FILE, SIZE_MAX, &resume_state->checkpoint,
                      &resume_state->checkpoint_size, &ignored);
}

void resume_reader_close(struct resume_reader *resume_reader)
{
    free(resume_reader->resume_state.checkpoint);
    free(resume_reader->data);
    map_close(&resume_reader->entries);
}
