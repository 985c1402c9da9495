#include "model/cfg/pointers.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "model/cfg/decoded.h"

enum {
    TABLE_MAX_BYTES = 16 << 10,
    TABLE_MAX_USERS = 8, // more that name one place add little, and multiply with its pointers
};

struct mention {
    uint64_t address;
    uint32_t block;
};

struct search {
    const struct cfg *cfg;
    pointer_visitor *visit;
    void *context;
    struct mention *mentions; // of data
    size_t count, capacity;
};

static uint32_t entry_at(const struct cfg *cfg, uint64_t address)
{
    uint32_t block = cfg_block_at(cfg, address);
    return block != NO_BLOCK && cfg->functions[cfg->blocks[block].function].address == address
               ? block
               : NO_BLOCK;
}

static void note_address(struct search *search, uint32_t block, uint64_t address)
{
    const struct imported *import = imports_at(&search->cfg->imports, address);
    uint32_t entry = entry_at(search->cfg, import ? import->definition : address);
    if (entry != NO_BLOCK) {
        search->visit(search->context, block, entry);
    } else if (!import) {
        RESERVE(search->mentions, search->capacity, search->count + 1);
        search->mentions[search->count++] = (struct mention){address, block};
    }
}

static void search_block(struct search *search, uint32_t index)
{
    const struct cfg *cfg = search->cfg;
    const struct cfg_block *block = &cfg->blocks[index];
    struct decoded decoded;
    for (uint64_t at = block->address; decode_in_block(&decoded, cfg, block, at);
         at = decoded_end(&decoded)) {
        for (unsigned i = 0; i < decoded.instruction.operand_count_visible; i++) {
            uint64_t address = operand_address(&decoded, &decoded.operands[i], cfg->image);
            if (address && !(at == block->last && block->import))
                note_address(search, index, address);
        }
    }
}

// Most linkers leave a pointer's value in the file, even where the loader is to relocate it.
static void search_data(const struct search *search, const struct segment *segment)
{
    size_t after = 0; // the first mention beyond the word
    for (uint64_t at = -segment->address % 8, word; at + 8 <= segment->file_size; at += 8) {
        memcpy(&word, segment->bytes + at, sizeof word);
        uint32_t entry = entry_at(search->cfg, word);
        while (after < search->count && search->mentions[after].address <= segment->address + at)
            after++;
        uint64_t table = after ? search->mentions[after - 1].address : 0;
        if (entry == NO_BLOCK || table < segment->address ||
            segment->address + at - table > TABLE_MAX_BYTES)
            continue;
        for (size_t k = 1;
             k <= after && k <= TABLE_MAX_USERS && search->mentions[after - k].address == table;
             k++)
            search->visit(search->context, search->mentions[after - k].block, entry);
    }
}

static int by_address(const void *left, const void *right)
{
    const struct mention *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->block, b->block);
}

void pointers_visit(const struct cfg *cfg, pointer_visitor *visit, void *context)
{
    struct search search = {cfg, visit, .context = context};
    for (uint32_t i = 0; i < cfg->block_count; i++)
        search_block(&search, i);
    if (!search.count)
        return;
    qsort(search.mentions, search.count, sizeof *search.mentions, by_address);
    for (size_t i = 0; i < cfg->image->segment_count; i++)
        search_data(&search, &cfg->image->segments[i]);
    free(search.mentions);
}
