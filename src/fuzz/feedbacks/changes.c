#include "fuzz/feedbacks/changes.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/draft.h"
#include "base/figures.h"
#include "base/file.h"
#include "base/memory.h"
#include "model/cfg/difference.h"
#include "model/cfg/excerpt.h"

#define FIRST_LINE "# truzz-pt changes 1 %016" PRIx64 "\n"

enum {
    STORED_MAX_BYTES = 256 << 20,
    FUNCTIONS_NAMED = 8, // at the start; the stored list has them all
};

// Counting.

struct change_counts changes_count_in(const struct module_places *module, uint32_t index)
{
    const struct function *function = &module->cfg.functions[index];
    struct change_counts counts = {0};
    for (uint32_t i = function->first_block; i < function->first_block + function->block_count;
         i++) {
        counts.blocks += module->listed[i];
        counts.blocks_reached += module->listed[i] && reach_ran(&module->reach, i);
    }
    counts.functions = counts.blocks > 0;
    counts.functions_reached = counts.blocks_reached > 0;
    return counts;
}

struct change_counts changes_count(const struct places *changes)
{
    struct change_counts sum = {0};
    for (size_t m = 0; m < changes->count; m++) {
        for (uint32_t i = 0; i < changes->by_module[m].cfg.function_count; i++) {
            struct change_counts one = changes_count_in(&changes->by_module[m], i);
            sum.blocks += one.blocks;
            sum.blocks_reached += one.blocks_reached;
            sum.functions += one.functions;
            sum.functions_reached += one.functions_reached;
        }
    }
    return sum;
}

struct changes_summary changes_summary(struct change_counts counts)
{
    struct changes_summary summary;
    snprintf(summary.text, sizeof summary.text, "%s of %s reached, in %s of %s",
             figure_count(counts.blocks_reached).text, figure_counted(counts.blocks, "block").text,
             figure_count(counts.functions_reached).text,
             figure_counted(counts.functions, "function").text);
    return summary;
}

// An older build.

// A pipe is not looked into, since it can be read only once.
static bool is_elf_file(const char *path)
{
    char magic[SELFMAG];
    struct stat status;
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool is_elf = read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(fd);
    return is_elf;
}

// libz.so.1 and libz.so.2 have one stem.
static bool have_one_stem(const char *a, const char *b)
{
    const char *end = a && b ? strstr(a, ".so") : NULL;
    return end && strncmp(a, b, (size_t)(end - a) + strlen(".so")) == 0;
}

// How sure it is that the file is a build of this module; 0 if it cannot be.
static int kinship(const struct image *older, const char *name, const struct module *module)
{
    const char *soname = module->image.soname;
    if (older->soname && soname)
        return strcmp(older->soname, soname) == 0 ? 4 : have_one_stem(older->soname, soname) * 3;
    if (strcmp(name, module->name) == 0 || have_one_stem(name, module->name))
        return 2;
    if (!image_is_library(older))
        return module->role == MODULE_EXECUTABLE;
    return module->traced && !older->soname && !soname && image_is_library(&module->image);
}

static const struct module *find_successor(const struct image *older, const char *path,
                                           const struct module_list *modules, struct error *error)
{
    const struct module *best = NULL;
    int highest = 0, rivals = 0;
    for (size_t i = 0; i < modules->count; i++) {
        int score = kinship(older, basename(path), modules->items[i]);
        rivals = score > highest ? 0 : rivals + (score == highest);
        if (score > highest)
            best = modules->items[i], highest = score;
    }
    if (!best || rivals)
        error_set(
            error,
            "cannot tell which of the modules that the target loads at start-up %s is a build "
            "of; give it that module's file name, and preload one that is loaded later",
            path);
    else if (!best->traced)
        error_set(error, "%s is a build of %s, which is not traced; name that with --module", path,
                  best->name);
    return best && !rivals && best->traced ? best : NULL;
}

static bool judge(struct difference difference, const char *path, const char *name,
                  const struct log *log, struct error *error)
{
    if (difference.functions == 0)
        return fail(error,
                    "%s has the same code as %s, though its data may differ; give --changed the "
                    "build from before the change",
                    path, name);
    if (difference.functions > difference.total / 2)
        log_note(log,
                 "%u of the %u functions of %s differ from %s, which leaves little to aim at; "
                 "were both built with the same compiler and options?",
                 difference.functions, difference.total, name, path);
    if (difference.displaced)
        log_note(log,
                 "leaving out %u functions that differ only in registers, offsets or line numbers",
                 difference.displaced);
    return true;
}

static bool add_difference(struct places *changes, const char *path, const struct log *log,
                           struct error *error)
{
    struct image image;
    struct cfg older;
    if (!image_open(&image, path, error))
        return false;
    const struct module *module = find_successor(&image, path, changes->modules, error);
    struct module_places *newer = module ? places_in(changes, module, error) : NULL;
    bool ok = newer && cfg_open(&older, &image, path, error);
    if (ok) {
        ok = judge(difference_find(&older, &newer->cfg, newer->listed), path, module->name, log,
                   error);
        cfg_close(&older);
    }
    image_close(&image);
    return ok;
}

static void put_function_name(FILE *out, const struct function *function)
{
    char *name = function_label(function);
    fprintf(out, "%.*s", (int)strcspn(name, "(\r\n"), name);
    free(name);
}

static void announce(const struct module_places *module, const struct log *log)
{
    struct draft names;
    draft_open(&names);
    uint32_t functions = 0, blocks = 0;
    for (uint32_t i = 0; i < module->cfg.function_count; i++) {
        uint32_t count = changes_count_in(module, i).blocks;
        blocks += count;
        if (!count || ++functions > FUNCTIONS_NAMED)
            continue;
        fputs(functions > 1 ? ", " : "", names.out);
        put_function_name(names.out, &module->cfg.functions[i]);
    }
    if (functions > FUNCTIONS_NAMED)
        fprintf(names.out, " and %s more", figure_count(functions - FUNCTIONS_NAMED).text);
    char *text = draft_finish(&names);
    if (functions)
        log_note(log, "changed in %s: %s of %s", module->module->name,
                 figure_counted(blocks, "block").text, text);
    free(text);
}

struct places *changes_load(const char *path, const struct module_list *modules,
                            const struct edge_table *edges, const struct log *log,
                            struct error *error)
{
    bool is_build = is_elf_file(path);
    struct places *changes =
        is_build ? places_open(modules, edges) : places_load(path, modules, edges, log, error);
    if (is_build && !add_difference(changes, path, log, error)) {
        places_close(changes);
        return NULL;
    }
    for (size_t i = 0; changes && i < changes->count; i++)
        announce(&changes->by_module[i], log);
    return changes;
}

// The stored list.

static uint64_t hash_builds(const struct places *changes)
{
    uint64_t sum = 0;
    for (size_t m = 0; m < changes->count; m++) {
        const struct module_places *module = &changes->by_module[m];
        if (!module->module || !memchr(module->listed, true, module->cfg.block_count))
            continue;
        const struct image *image = module->cfg.image;
        for (size_t i = 0; i < image->segment_count; i++)
            sum += XXH3_64bits(image->segments[i].bytes, image->segments[i].file_size);
    }
    return sum;
}

static void write_module(const struct module_places *module, FILE *out)
{
    const struct cfg *cfg = &module->cfg;
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        if (!module->listed[i])
            continue;
        const struct cfg_block *first = &cfg->blocks[i];
        while (i + 1 < cfg->block_count && module->listed[i + 1] &&
               cfg->blocks[i + 1].function == first->function)
            i++;
        // The executable needs no name, and a library's soname outlasts a copy of its file.
        const char *name = cfg->image->soname ? cfg->image->soname : module->module->name;
        if (module->module->role != MODULE_EXECUTABLE)
            fprintf(out, "%s+", name);
        fprintf(out, "0x%" PRIx64 "-0x%" PRIx64 "  # ", first->address,
                cfg->blocks[i].address + cfg->blocks[i].size);
        put_function_name(out, &cfg->functions[first->function]);
        fputc('\n', out);
    }
}

void changes_write(const struct places *changes, FILE *out)
{
    fprintf(out, FIRST_LINE, hash_builds(changes));
    for (size_t i = 0; i < changes->count; i++)
        write_module(&changes->by_module[i], out);
}

struct places *changes_read(const char *path, const struct module_list *modules,
                            const struct edge_table *edges, struct error *error)
{
    uint8_t *text;
    size_t size;
    if (!file_read(path, STORED_MAX_BYTES, &text, &size, error))
        return NULL;
    char found[64], expected[64];
    snprintf(found, sizeof found, "%s", (char *)text);
    struct places *changes = places_open(modules, edges);
    places_add_list(changes, path, (char *)text, &silent_log);
    free(text);
    size_t length = (size_t)snprintf(expected, sizeof expected, FIRST_LINE, hash_builds(changes));
    if (strncmp(found, expected, length) == 0)
        return changes;
    places_close(changes);
    error_set(error, "%s is for another build of the target; give the older one with --changed",
              path);
    return NULL;
}

// The feedback.

struct changes_feedback {
    struct feedback feedback;
    struct places *changes;
    uint64_t counted; // the revision
};

static bool wants(const struct feedback *self, const struct corpus *corpus, const struct run *run)
{
    (void)self, (void)corpus, (void)run;
    return false;
}

static void keep(struct feedback *self, struct corpus *corpus, struct entry *entry,
                 const struct run *run)
{
    (void)self, (void)corpus, (void)entry, (void)run;
}

// Crashes count too, which `keep` does not see.
static void watch(struct part *part, const struct evaluation *evaluation)
{
    struct changes_feedback *self = (struct changes_feedback *)part;
    if (!evaluation->kept)
        return;
    if (self->changes->startup_edges)
        places_reach(self->changes, *self->changes->startup_edges);
    places_reach(self->changes, places_edges_of(self->changes, evaluation->run));
    if (self->counted != self->changes->revision)
        evaluation->corpus->stats->changed = changes_count(self->changes);
    self->counted = self->changes->revision;
}

struct feedback *changes_feedback(struct places *changes)
{
    struct changes_feedback self = {
        {.part.watch = watch, .wants = wants, .keep = keep}, changes, UINT64_MAX};
    return duplicate(&self, sizeof self);
}
