#include "campaign/identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/draft.h"
#include "base/memory.h"
#include "store/names.h"
#include "store/place.h"

static const char first_line[] = "truzz-pt target 1\n";

enum {
    MAX_RECORD_BYTES = 1 << 20
};

// The record is a line "KEY VALUE" for the arguments and for each module.
struct fact {
    char key[128], value[24];
};

static struct fact arguments_fact(struct identity identity)
{
    uint64_t hash =
        identity.function ? XXH3_64bits(identity.function, strlen(identity.function)) : 0;
    if (identity.start.size)
        hash = XXH3_64bits_withSeed(identity.start.data, identity.start.size, hash);
    if (identity.input_place)
        hash = XXH3_64bits_withSeed(identity.input_place, strlen(identity.input_place), hash);
    if (identity.root)
        hash = XXH3_64bits_withSeed(identity.root, strlen(identity.root), hash);
    if (identity.port)
        hash = XXH3_64bits_withSeed(identity.port, strlen(identity.port), hash);
    for (char *const *word = identity.target + 1; *word; word++)
        hash = XXH3_64bits_withSeed(*word, strlen(*word) + 1, hash);
    struct fact fact = {.key = "arguments"};
    snprintf(fact.value, sizeof fact.value, "%016" PRIx64, hash);
    return fact;
}

// Only contents count, so a program may be moved or touched.
static uint64_t hash_module(const struct module *module, uint64_t hash)
{
    for (size_t i = 0; i < module->image.segment_count; i++) {
        const struct segment *segment = &module->image.segments[i];
        hash = XXH3_64bits_withSeed(segment->bytes, segment->file_size, hash);
    }
    return hash;
}

static struct fact module_fact(const struct module *module)
{
    struct fact fact = {"program", "untraced"};
    if (module->role != MODULE_EXECUTABLE) {
        char *name = plain_name(module->name);
        snprintf(fact.key, sizeof fact.key, "library:%s", name);
        free(name);
    }
    if (module->traced || module->role == MODULE_EXECUTABLE)
        snprintf(fact.value, sizeof fact.value, "%016" PRIx64, hash_module(module, module->traced));
    return fact;
}

static enum identity_match look_up(const char *record, struct fact fact)
{
    char *key = format_string("\n%s ", fact.key);
    char *line = format_string("%s%s\n", key, fact.value);
    enum identity_match identity_match = strstr(record, line)  ? IDENTITY_MATCH_SAME
                                         : strstr(record, key) ? IDENTITY_MATCH_CHANGED
                                                               : IDENTITY_MATCH_UNKNOWN;
    free(line);
    free(key);
    return identity_match;
}

static bool matches(struct identity identity, const char *record, struct error *what)
{
    for (size_t i = 0; i < identity.modules->count; i++) {
        const struct module *module = identity.modules->items[i];
        enum identity_match identity_match = look_up(record, module_fact(module));
        // A late library may just not have been loaded by the time of the record.
        bool may_be_absent = !module->traced || module->role == MODULE_LATE_LIBRARY;
        if (identity_match == IDENTITY_MATCH_CHANGED ||
            (identity_match == IDENTITY_MATCH_UNKNOWN && !may_be_absent))
            return fail(what, "%s, or whether it is traced", module->name);
    }
    return look_up(record, arguments_fact(identity)) == IDENTITY_MATCH_SAME ||
           fail(what, "its arguments");
}

enum identity_match identity_compare(struct identity identity, const struct instance *instance,
                                     struct error *what)
{
    uint8_t *record;
    size_t size;
    enum identity_match identity_match = IDENTITY_MATCH_UNKNOWN;
    if (instance_read(instance, TARGET_FILE, MAX_RECORD_BYTES, &record, &size, what) &&
        strncmp((char *)record, first_line, strlen(first_line)) == 0)
        identity_match =
            matches(identity, (char *)record, what) ? IDENTITY_MATCH_SAME : IDENTITY_MATCH_CHANGED;
    free(record);
    return identity_match;
}

static void put_fact(FILE *out, struct fact fact)
{
    fprintf(out, "%s %s\n", fact.key, fact.value);
}

bool identity_save(struct identity identity, const struct instance *instance, struct error *error)
{
    struct draft draft;
    fputs(first_line, draft_open(&draft));
    put_fact(draft.out, arguments_fact(identity));
    for (size_t i = 0; i < identity.modules->count; i++)
        put_fact(draft.out, module_fact(identity.modules->items[i]));
    return instance_write_draft(instance, TARGET_FILE, &draft, error);
}

// Late libraries are left out, since it depends on the seeds which have been loaded.
struct build identity_build(const struct module_list *modules)
{
    struct build build = {.name = "unknown"};
    for (size_t i = 0; i < modules->count; i++) {
        const struct module *module = modules->items[i];
        if (module->role == MODULE_EXECUTABLE) {
            build.program = hash_module(module, 0);
            name_copy(build.name, sizeof build.name, module->name);
        } else if (module->traced && module->role != MODULE_LATE_LIBRARY) {
            build.libraries += hash_module(module, 0);
        }
    }
    return build;
}
