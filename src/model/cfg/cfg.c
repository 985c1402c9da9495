#include "model/cfg/cfg.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/cfg/sweep.h"

enum {
    // MiB from the first byte of code to the last. That many take ten seconds and a GiB or so.
    CODE_MAX_MIB = 128,
};

struct builder {
    struct cfg *cfg;
    const struct sweep *sweep;
    size_t block_capacity, function_capacity;
};

// Cutting the code into blocks.

static void start_function(struct builder *self, const struct extent *extent, uint64_t address)
{
    struct cfg *cfg = self->cfg;
    const char *name = address == extent->address ? extent->name : NULL;
    if (!name && address == self->sweep->main)
        name = "main";
    if (!name && address == cfg->image->entry)
        name = "_start";
    RESERVE(cfg->functions, self->function_capacity, cfg->function_count + 1);
    cfg->functions[cfg->function_count++] = (struct function){
        address, name, .first_block = cfg->block_count, .stubs = extent->kind == EXTENT_STUBS,
        .guessed = extent->kind == EXTENT_UNKNOWN};
}

static struct cfg_block *start_block(struct builder *self, uint64_t address)
{
    struct cfg *cfg = self->cfg;
    cfg->functions[cfg->function_count - 1].block_count++;
    RESERVE(cfg->blocks, self->block_capacity, cfg->block_count + 1);
    struct cfg_block *block = &cfg->blocks[cfg->block_count++];
    *block = (struct cfg_block){address, .function = cfg->function_count - 1, .next = NO_BLOCK,
                                .target = NO_BLOCK};
    return block;
}

// `transfer` is the first one that is not before the extent. Returns the first one after it.
static size_t cut_extent(struct builder *self, const struct extent *extent, size_t transfer)
{
    const struct sweep *sweep = self->sweep;
    struct cfg_block *block = NULL; // that the byte belongs to
    bool in_function = false, flows = false;
    for (uint64_t at = extent->address; at < extent->end; at++) {
        unsigned marks = sweep->marks[at - sweep->start];
        if (marks & MARK_INSTRUCTION) {
            enum block_exit exit = EXIT_FALL;
            if (transfer < sweep->transfer_count && sweep->transfers[transfer].address == at)
                exit = sweep->transfers[transfer++].exit;
            bool starts = at == extent->address && extent->kind == EXTENT_FUNCTION;
            if (!flows && !starts && (marks & (MARK_PADDING | MARK_TARGET)) == MARK_PADDING) {
                block = NULL;
                continue;
            }
            starts = !in_function || (extent->kind == EXTENT_UNKNOWN && (marks & MARK_FUNCTION));
            if (starts)
                start_function(self, extent, at);
            if (starts || !block || block->exit != EXIT_FALL || (marks & MARK_TARGET))
                block = start_block(self, at);
            block->last = at;
            block->exit = exit;
            block->instructions++;
            in_function = true;
            flows = exit == EXIT_FALL || exit == EXIT_BRANCH || exit == EXIT_CALL;
        }
        if (block)
            block->size++;
    }
    return transfer;
}

// Joining them.

static void link_block(struct cfg *cfg, struct cfg_block *block, const struct block_end *transfer)
{
    block->import = imports_at(&cfg->imports, transfer->slot);
    uint64_t target = block->import ? block->import->definition : transfer->target;
    block->target = target ? cfg_block_at(cfg, target) : NO_BLOCK;
    block->first_case = transfer->first_case;
    block->case_count = transfer->case_count;
    if (block->target == NO_BLOCK || block->exit == EXIT_CALL || block->import)
        return;
    uint32_t other = cfg->blocks[block->target].function;
    if (other != block->function && cfg->functions[other].first_block == block->target)
        cfg->functions[other].jumped_to = true;
}

static void link_blocks(struct cfg *cfg, const struct sweep *sweep)
{
    const struct block_end *transfer = sweep->transfers;
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        struct cfg_block *block = &cfg->blocks[i];
        bool adjoins = i + 1 < cfg->block_count && block[1].address == block->address + block->size;
        // A call at the very end of a function is one that does not return.
        if (adjoins && (block->exit == EXIT_FALL || block->exit == EXIT_BRANCH ||
                        (block->exit == EXIT_CALL && block[1].function == block->function)))
            block->next = i + 1;
        if (block->exit == EXIT_FALL)
            continue;
        while (transfer->address < block->last)
            transfer++;
        link_block(cfg, block, transfer);
    }
    cfg->cases = allocate(sweep->case_count, sizeof *cfg->cases);
    for (size_t i = 0; i < sweep->case_count; i++)
        cfg->cases[i] = cfg_block_at(cfg, sweep->cases[i]);
}

// Calls that do not return.

// Compilers leave no code that nothing leads to, so any way out of a function counts.
static bool leaves_function(const struct cfg *cfg, const struct cfg_block *block)
{
    if (block->exit == EXIT_JUMP && block->target == NO_BLOCK)
        return block->case_count == 0;
    if (block->exit == EXIT_JUMP || block->exit == EXIT_BRANCH)
        return block->target != NO_BLOCK && cfg->blocks[block->target].function != block->function;
    return block->exit == EXIT_RETURN;
}

static void cut_dead_returns(struct cfg *cfg)
{
    for (uint32_t i = 0; i < cfg->block_count; i++)
        cfg->functions[cfg->blocks[i].function].returns |= leaves_function(cfg, &cfg->blocks[i]);

    for (uint32_t i = 0; i < cfg->block_count; i++) {
        struct cfg_block *block = &cfg->blocks[i];
        const struct cfg_block *callee =
            block->target == NO_BLOCK ? NULL : &cfg->blocks[block->target];
        if (callee && cfg->functions[callee->function].stubs && callee->import) {
            block->import = callee->import;
            callee = callee->target == NO_BLOCK ? NULL : &cfg->blocks[callee->target];
        }
        if (block->exit == EXIT_CALL && ((block->import && block->import->never_returns) ||
                                         (callee && !cfg->functions[callee->function].returns)))
            block->next = NO_BLOCK;
    }
}

static void build(struct cfg *cfg, const struct extent_list *extents)
{
    struct sweep sweep;
    sweep_open(&sweep, cfg->image, extents);
    struct builder builder = {.cfg = cfg, .sweep = &sweep};
    for (size_t i = 0, transfer = 0; i < extents->count; i++)
        transfer = cut_extent(&builder, &extents->items[i], transfer);

    imports_open(&cfg->imports, cfg->image);
    link_blocks(cfg, &sweep);
    cut_dead_returns(cfg);
    cfg->entry = cfg_block_at(cfg, cfg->image->entry);
    cfg->main = sweep.main ? cfg_block_at(cfg, sweep.main) : NO_BLOCK;
    sweep_close(&sweep);
}

bool cfg_open(struct cfg *cfg, const struct image *image, const char *name, struct error *error)
{
    *cfg = (struct cfg){.image = image, .entry = NO_BLOCK, .main = NO_BLOCK};
    struct extent_list extents = functions_find(image);
    uint64_t span =
        extents.count ? extents.items[extents.count - 1].end - extents.items[0].address : 0;
    bool fits = span <= (uint64_t)CODE_MAX_MIB << 20;
    if (span && fits)
        build(cfg, &extents);
    free(extents.items);
    return fits || fail(error, "%s has over %d MiB of code, which is too much to analyse", name,
                        CODE_MAX_MIB);
}

void cfg_close(struct cfg *cfg)
{
    free(cfg->blocks);
    free(cfg->functions);
    free(cfg->cases);
    imports_close(&cfg->imports);
}

uint32_t cfg_block_at(const struct cfg *cfg, uint64_t address)
{
    uint32_t low = 0, high = cfg->block_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        const struct cfg_block *block = &cfg->blocks[middle];
        if (address < block->address)
            high = middle;
        else if (address - block->address >= block->size)
            low = middle + 1;
        else
            return middle;
    }
    return NO_BLOCK;
}
