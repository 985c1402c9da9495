#include "archive/findings.h"

#include <stdlib.h>
#include <string.h>

#include "archive/archive.h"
#include "base/path.h"

static void load_files(struct seed_list *inputs, const struct path_list *files,
                       struct seed_limits limits, struct omissions *omissions)
{
    for (size_t i = 0; i < files->count; i++) {
        uint8_t *data;
        size_t size;
        struct error why;
        if (seeds_load_file(inputs, files->items[i], limits, &why) ||
            !omissions_read_input(omissions, files->items[i], limits.max_size, &data, &size))
            continue;
        if (size) // an empty file holds nothing to miss
            omissions_add(omissions, files->items[i], PART_ANY, why.message);
        free(data);
    }
}

// A folder of seeds may have a queue/ or a crashes/ among other things. A campaign has its command
// on record, or else files with ids.
static bool is_campaign(const struct archive *archive)
{
    bool shows = archive->setup->target;
    for (size_t i = 0; i < archive->omissions.count; i++)
        shows |= archive->omissions.items[i].parts == PART_SETUP;
    for (size_t i = 0; i < archive->count; i++) {
        const struct path_list *queue = &archive->instances[i].queue;
        shows |= queue->count && name_is_finding(basename(queue->items[0]));
    }
    return shows && !archive->is_plain;
}

static bool load_campaign(struct seed_list *inputs, const char *path, enum archive_part part,
                          struct seed_limits limits, struct omissions *omissions)
{
    struct archive archive;
    struct error ignored; // the caller's own attempt names it
    bool found = archive_open(&archive, path, &ignored) && is_campaign(&archive);
    if (found)
        omissions_take(omissions, &archive.omissions, part);
    for (size_t i = 0; found && i < archive.count; i++) {
        const struct archive_instance *instance = &archive.instances[i];
        load_files(inputs, part == PART_QUEUE ? &instance->queue : &instance->crashes, limits,
                   omissions);
    }
    archive_close(&archive);
    return found;
}

bool findings_load(struct seed_list *inputs, const char *path, enum archive_part part,
                   struct seed_limits limits, struct omissions *omissions, const struct log *log,
                   struct error *error)
{
    if (!load_campaign(inputs, path, part, limits, omissions))
        return seeds_load(inputs, path, limits, log, error);
    return inputs->count || (omissions_check(omissions, log, error) &&
                             fail(error, "the campaign in %s has %s", path,
                                  part == PART_QUEUE ? "an empty queue" : "no crashes"));
}
