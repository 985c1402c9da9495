#include "fuzz/feedbacks/places.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "model/cfg/cfg.h"

enum {
    LIST_MAX_SIZE = 1 << 20, // bytes; far above real lists, and refuses a wrong file quickly
    MAX_COMPLAINTS = 20,     // bad lines that are named, in case it is no list at all
    MAX_FOLLOWED = 64,       // blocks that are looked at beyond an edge
};

enum answer {
    NOT_ASKED,
    MISSES,
    VISITS,
};

struct chart {
    struct cfg cfg;
    bool *listed; // by block; NULL until the module has been disassembled
};

struct places {
    const struct module_list *modules;
    const struct edge_table *edges;
    struct chart *charts; // by module
    size_t chart_count;
    uint8_t *answers; // by edge id
    size_t answer_capacity;
};

static struct chart *chart_of(struct places *places, const struct module *module, struct error *why)
{
    struct chart *chart = &places->charts[module->index];
    if (chart->listed)
        return chart;
    if (!cfg_open(&chart->cfg, &module->image, module->name, why))
        return NULL;
    chart->listed = allocate(chart->cfg.block_count, sizeof *chart->listed);
    return chart;
}

static size_t list_range(struct chart *chart, uint64_t start, uint64_t end)
{
    size_t count = 0;
    for (uint32_t i = 0; i < chart->cfg.block_count; i++) {
        const struct cfg_block *block = &chart->cfg.blocks[i];
        bool overlaps = block->address < end && start < block->address + block->size;
        chart->listed[i] |= overlaps;
        count += overlaps;
    }
    return count;
}

// Compilers split and specialise a function into `name.cold`, `name.part.0` and so on.
static bool is_named(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    return symbol && strncmp(symbol, name, length) == 0 && strchr(".@", symbol[length]);
}

// A function of an untraced library, such as perror, is visited where it is called.
static size_t list_function(struct chart *chart, const char *name)
{
    size_t count = 0;
    for (uint32_t i = 0; i < chart->cfg.block_count; i++) {
        const struct cfg_block *block = &chart->cfg.blocks[i];
        bool matches = is_named(chart->cfg.functions[block->function].name, name) ||
                       (block->import && is_named(block->import->name, name));
        chart->listed[i] |= matches;
        count += matches;
    }
    return count;
}

static const char *parse_address(const char *text, uint64_t *address)
{
    text += strspn(text, " \t");
    char *end;
    errno = 0;
    *address = strtoull(text, &end, 16);
    return isxdigit((uint8_t)*text) && errno == 0 ? end + strspn(end, " \t") : NULL;
}

// Without 0x, as objdump prints them, addresses need a digit in front to differ from names.
static bool parse_range(const char *text, uint64_t *start, uint64_t *end)
{
    const char *rest = isdigit((uint8_t)*text) ? parse_address(text, start) : NULL;
    if (rest && *rest == '-')
        rest = parse_address(rest + 1, end);
    else if (rest)
        *end = *start + 1;
    return rest && *rest == 0;
}

static bool is_called(const struct module *module, const char *name)
{
    return strcmp(module->name, name) == 0 ||
           (module->image.soname && strcmp(module->image.soname, name) == 0);
}

static bool list_line(struct places *places, char *line, struct error *why)
{
    char *separator = strrchr(line, '+');
    if (!separator || !isdigit((uint8_t)separator[1]))
        separator = strrchr(line, ':');
    const char *what = separator ? separator + 1 : line;
    if (separator)
        *separator = 0;
    uint64_t start;
    uint64_t end;
    bool is_range = parse_range(what, &start, &end);

    size_t modules = 0;
    size_t blocks = 0;
    for (size_t i = 0; i < places->chart_count; i++) {
        const struct module *module = places->modules->items[i];
        bool is_meant =
            separator ? is_called(module, line) : !is_range || module->role == MODULE_EXECUTABLE;
        if (!module->traced || !is_meant)
            continue;
        struct chart *chart = chart_of(places, module, why);
        if (!chart)
            return false;
        modules++;
        blocks += is_range ? list_range(chart, start, end) : list_function(chart, what);
    }
    if (modules == 0)
        return fail(why, "no traced module is called '%.100s'; name it as `truzz-pt edges` does",
                    separator ? line : "");
    if (is_range)
        return blocks > 0 ||
               fail(why, "there is no code at %.100s; give addresses as objdump -d does", what);
    return blocks > 0 ||
           fail(why,
                "there is no function '%.100s'; if it is inlined or stripped, give its addresses",
                what);
}

// Cuts off a comment and the space around the rest.
static char *strip(char *line)
{
    size_t length = strcspn(line, "#");
    while (length > 0 && isspace((uint8_t)line[length - 1]))
        length--;
    line[length] = 0;
    return line + strspn(line, " \t");
}

// Returns the number of lines that named a place.
static size_t list_text(struct places *places, const char *path, char *text, const struct log *log)
{
    size_t good = 0;
    size_t bad = 0;
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    const char *newline = strchr(text, '\n') ? "\n" : "\r";
    for (size_t number = 1; text; number++) {
        char *line = strip(strsep(&text, newline));
        struct error why;
        if (*line == 0)
            continue;
        if (list_line(places, line, &why))
            good++;
        else if (++bad <= MAX_COMPLAINTS)
            log_note(log, "skipping line %zu of %s: %s", number, path, why.message);
    }
    if (bad > MAX_COMPLAINTS)
        log_note(log, "skipping %zu more lines of %s", bad - MAX_COMPLAINTS, path);
    return good;
}

struct places *places_load(const char *path, const struct module_list *modules,
                           const struct edge_table *edges, const struct log *log,
                           struct error *error)
{
    uint8_t *text;
    size_t size;
    struct error why;
    if (!file_read(path, LIST_MAX_SIZE, &text, &size, &why)) {
        error_set(error, "%s; give a text file of functions and addresses", why.message);
        return NULL;
    }
    struct places *places = allocate(1, sizeof *places);
    *places = (struct places){modules,        edges, allocate(modules->count, sizeof(struct chart)),
                              modules->count, NULL,  0};
    bool is_text = !memchr(text, 0, size);
    size_t good = is_text ? list_text(places, path, (char *)text, log) : 0;
    free(text);
    if (good > 0)
        return places;
    places_close(places);
    if (is_text)
        error_set(error,
                  "%s names no place in the traced modules; write a function, 0xADDRESS or "
                  "0xSTART-0xEND on each line",
                  path);
    else
        error_set(error, "%s has NUL bytes; save it as UTF-8 text", path);
    return NULL;
}

void places_close(struct places *places)
{
    if (!places)
        return;
    for (size_t i = 0; i < places->chart_count; i++) {
        if (places->charts[i].listed)
            cfg_close(&places->charts[i].cfg);
        free(places->charts[i].listed);
    }
    free(places->charts);
    free(places->answers);
    free(places);
}

// Whether the block is listed, or must lead to one that is: direct jumps and calls make no edges.
static bool leads_to_listed(const struct chart *chart, uint32_t index, uint32_t *patience)
{
    while (index != NO_BLOCK && *patience > 0) {
        --*patience;
        const struct cfg_block *block = &chart->cfg.blocks[index];
        if (chart->listed[index] ||
            (block->exit == EXIT_CALL && leads_to_listed(chart, block->target, patience)))
            return true;
        bool goes_on = block->exit == EXIT_FALL || block->exit == EXIT_CALL;
        index = goes_on ? block->next : block->exit == EXIT_JUMP ? block->target : NO_BLOCK;
    }
    return false;
}

static bool is_at_place(const struct places *places, struct location location, uint32_t patience)
{
    if (location.module >= places->chart_count || !places->charts[location.module].listed)
        return false;
    const struct chart *chart = &places->charts[location.module];
    return leads_to_listed(chart, cfg_block_at(&chart->cfg, location.address), &patience);
}

bool places_visited(struct places *places, struct edge_set edges)
{
    RESERVE(places->answers, places->answer_capacity, places->edges->count);
    for (uint32_t i = 0; i < edges.count; i++) {
        uint8_t *answer = &places->answers[edges.hits[i].id];
        const struct edge *edge = &places->edges->edges[edges.hits[i].id];
        if (*answer == NOT_ASKED)
            *answer =
                is_at_place(places, edge->from, 1) || is_at_place(places, edge->to, MAX_FOLLOWED)
                    ? VISITS
                    : MISSES;
        if (*answer == VISITS)
            return true;
    }
    return false;
}
