#include "functions/exports.h"

#include <elf.h>

#include "base/memory.h"
#include "model/cfg/reach.h"

enum {
    // Blocks that are looked at behind all exports together, which takes a few seconds.
    REACH_BUDGET = 400 * 1000 * 1000,
};

static const char *const guesses[] = {"string", "path", "data, size"};

struct survey {
    struct candidates *list;
    struct reach reach;
    uint32_t count;  // of exports
    struct map seen; // by address, since one function may have several names
};

static void count_export(void *context, struct function_symbol symbol)
{
    (void)symbol;
    ((struct survey *)context)->count++;
}

static void add_export(void *context, struct function_symbol symbol)
{
    struct survey *survey = context;
    uint32_t block = cfg_block_at(survey->reach.cfg, symbol.address);
    if (symbol.indirect || block == NO_BLOCK || !candidate_name_is_plain(symbol.name) ||
        map_get(&survey->seen, symbol.address, 0) != MAP_ABSENT)
        return;
    map_put(&survey->seen, symbol.address, 0, true);

    struct candidate candidate = {
        format_string("%s", symbol.name), NAMED_BY_EXPORT,
        .instructions = reach_behind(&survey->reach, block, REACH_BUDGET / survey->count)};
    for (size_t i = 0; i < COUNT_OF(guesses); i++)
        candidate.signatures[i] = format_string("%s", guesses[i]);
    candidates_add(survey->list, candidate);
}

static void add_exports(struct candidates *list, const struct cfg *cfg)
{
    struct survey survey = {.list = list};
    reach_open(&survey.reach, cfg);
    image_functions(cfg->image, SHT_DYNSYM, count_export, &survey);
    image_functions(cfg->image, SHT_DYNSYM, add_export, &survey);
    map_close(&survey.seen);
    reach_close(&survey.reach);
}

bool exports_find(struct candidates *list, const char *path, struct error *error)
{
    struct image image;
    if (!image_open(&image, path, error))
        return false;
    struct cfg cfg;
    bool ok = cfg_open(&cfg, &image, path, error);
    if (ok)
        add_exports(list, &cfg);
    cfg_close(&cfg);
    image_close(&image);
    return ok &&
           (list->count ||
            fail(error, "%s exports no function; name a program that uses it, with -i FILE", path));
}
