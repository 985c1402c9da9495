#include "fuzz/feedbacks/places.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    LIST_MAX_SIZE = 1 << 20, // bytes; far above real lists, and refuses a wrong file quickly
    MAX_COMPLAINTS = 20,     // bad lines that are named, in case it is no list at all
    MAX_FOLLOWED = 64,       // blocks that are looked at beyond an edge
};

enum edge_mark {
    EDGE_ASKED = 1 << 0,
    EDGE_VISITS = 1 << 1,
    EDGE_REACHED = 1 << 2,
};

struct places *places_open(const struct module_list *modules, const struct edge_table *edges)
{
    struct places places = {modules, edges, allocate(modules->count, sizeof *places.by_module),
                            .count = modules->count};
    return duplicate(&places, sizeof places);
}

void places_close(struct places *places)
{
    if (!places)
        return;
    for (size_t i = 0; i < places->count; i++) {
        reach_close(&places->by_module[i].reach);
        cfg_close(&places->by_module[i].cfg);
        free(places->by_module[i].listed);
    }
    free(places->by_module);
    free(places->edge_marks);
    free(places);
}

struct module_places *places_in(struct places *places, const struct module *module,
                                struct error *error)
{
    struct module_places *code = &places->by_module[module->index];
    if (code->module)
        return code;
    if (!cfg_open(&code->cfg, &module->image, module->name, error))
        return NULL;
    code->module = module;
    code->listed = allocate(code->cfg.block_count, sizeof *code->listed);
    reach_open(&code->reach, &code->cfg);
    return code;
}

// Lists.

static size_t list_range(struct module_places *code, uint64_t start, uint64_t end)
{
    size_t count = 0;
    uint32_t first = cfg_block_at(&code->cfg, start);
    for (uint32_t i = first == NO_BLOCK ? 0 : first;
         i < code->cfg.block_count && code->cfg.blocks[i].address < end; i++) {
        bool overlaps = start < code->cfg.blocks[i].address + code->cfg.blocks[i].size;
        code->listed[i] |= overlaps;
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
static size_t list_function(struct module_places *code, const char *name)
{
    size_t count = 0;
    for (uint32_t i = 0; i < code->cfg.block_count; i++) {
        const struct cfg_block *block = &code->cfg.blocks[i];
        bool matches = is_named(code->cfg.functions[block->function].name, name) ||
                       (block->import && is_named(block->import->name, name));
        code->listed[i] |= matches;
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
    for (size_t i = 0; i < places->count; i++) {
        const struct module *module = places->modules->items[i];
        bool is_meant =
            separator ? is_called(module, line) : !is_range || module->role == MODULE_EXECUTABLE;
        if (!module->traced || !is_meant)
            continue;
        struct module_places *code = places_in(places, module, why);
        if (!code)
            return false;
        modules++;
        blocks += is_range ? list_range(code, start, end) : list_function(code, what);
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

size_t places_add_list(struct places *places, const char *path, char *text, const struct log *log)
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
    struct places *places = places_open(modules, edges);
    bool is_text = !memchr(text, 0, size);
    size_t good = is_text ? places_add_list(places, path, (char *)text, log) : 0;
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

// Runs.

// The block if it is listed, or else the first that it must lead to, since direct jumps and calls
// make no edges; or NO_BLOCK.
static uint32_t first_listed(const struct module_places *code, uint32_t index, uint32_t *patience)
{
    while (index != NO_BLOCK && *patience > 0) {
        --*patience;
        const struct cfg_block *block = &code->cfg.blocks[index];
        if (code->listed[index])
            return index;
        uint32_t called =
            block->exit == EXIT_CALL ? first_listed(code, block->target, patience) : NO_BLOCK;
        if (called != NO_BLOCK)
            return called;
        bool goes_on = block->exit == EXIT_FALL || block->exit == EXIT_CALL;
        index = goes_on ? block->next : block->exit == EXIT_JUMP ? block->target : NO_BLOCK;
    }
    return NO_BLOCK;
}

// NULL unless it has been disassembled.
static struct module_places *code_at(const struct places *places, struct location location)
{
    return location.module < places->count && places->by_module[location.module].module
               ? &places->by_module[location.module]
               : NULL;
}

static bool is_at_place(const struct places *places, struct location start, uint32_t patience,
                        struct location *found)
{
    const struct module_places *code = code_at(places, start);
    uint32_t block =
        code ? first_listed(code, cfg_block_at(&code->cfg, start.address), &patience) : NO_BLOCK;
    if (block != NO_BLOCK)
        *found = (struct location){start.module, code->cfg.blocks[block].address};
    return block != NO_BLOCK;
}

bool places_of_edge(const struct places *places, struct edge edge, struct location *block)
{
    return is_at_place(places, edge.from, 1, block) ||
           is_at_place(places, edge.to, MAX_FOLLOWED, block);
}

bool places_visited(struct places *places, struct edge_set edges)
{
    RESERVE(places->edge_marks, places->edge_capacity, places->edges->count);
    for (uint32_t i = 0; i < edges.count; i++) {
        uint8_t *marks = &places->edge_marks[edges.hits[i].id];
        if (!(*marks & EDGE_ASKED) &&
            places_of_edge(places, places->edges->edges[edges.hits[i].id], &(struct location){0}))
            *marks |= EDGE_VISITS;
        *marks |= EDGE_ASKED;
        if (*marks & EDGE_VISITS)
            return true;
    }
    return false;
}

void places_reach(struct places *places, struct edge_set edges)
{
    RESERVE(places->edge_marks, places->edge_capacity, places->edges->count);
    bool is_news = false;
    for (uint32_t i = 0; i < edges.count; i++) {
        uint8_t *marks = &places->edge_marks[edges.hits[i].id];
        if (*marks & EDGE_REACHED)
            continue;
        *marks |= EDGE_REACHED;
        struct edge edge = places->edges->edges[edges.hits[i].id];
        struct module_places *from = code_at(places, edge.from), *to = code_at(places, edge.to);
        if (from)
            reach_leave(&from->reach, edge.from.address, from == to ? edge.to.address : 0);
        if (to)
            reach_arrive(&to->reach, edge.to.address);
        is_news |= from || to;
    }
    for (size_t i = 0; is_news && i < places->count; i++)
        if (places->by_module[i].module)
            reach_settle(&places->by_module[i].reach, false);
    places->revision += is_news;
}
