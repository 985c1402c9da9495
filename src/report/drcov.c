#include "report/drcov.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum {
    // A size has 16 bits, which Cartographer takes as signed.
    RECORD_MAX_BYTES = INT16_MAX,
};

// Readers go by offsets. Still, modules that may be loaded anywhere must not seem to overlap.
#define FIRST_BASE   UINT64_C(0x7f0000000000)
#define BASE_SPACING (UINT64_C(1) << 32)

struct record {
    uint32_t offset; // from the module's base
    uint16_t size;
    uint16_t module;
};

_Static_assert(sizeof(struct record) == 8, "a record is written as it lies in memory");

static void write_module(FILE *out, const struct module *module, size_t id)
{
    const struct image *image = &module->image;
    uint64_t base = image->relocatable ? FIRST_BASE + id * BASE_SPACING : image->start;
    uint64_t entry = image->entry ? base + image->entry - image->start : 0;

    // The format has no quoting, and readers split the line at commas.
    char *path = text_printable(module->path);
    for (char *at = path; (at = strpbrk(at, ",\\"));)
        *at = '_';
    fprintf(out, "%3zu, 0x%016" PRIx64 ", 0x%016" PRIx64 ", 0x%016" PRIx64 ", %s\n", id, base,
            base + image->end - image->start, entry, path);
    free(path);
}

// Returns the number of records, and writes them unless `out` is NULL.
static size_t write_blocks(FILE *out, const struct coverage_map *coverage_map)
{
    size_t count = 0;
    for (size_t id = 0; id < coverage_map->count; id++) {
        const struct module_coverage *module_coverage = coverage_map->items[id];
        for (uint32_t i = 0; i < module_coverage->cfg.block_count; i++) {
            const struct cfg_block *block = &module_coverage->cfg.blocks[i];
            uint64_t offset = block->address - module_coverage->module->image.start;
            if (!reach_ran(&module_coverage->reach, i) || offset + block->size > UINT32_MAX)
                continue;
            for (uint32_t done = 0; done < block->size; done += RECORD_MAX_BYTES, count++) {
                struct record record = {(uint32_t)offset + done,
                                        (uint16_t)MIN(block->size - done, RECORD_MAX_BYTES),
                                        (uint16_t)id};
                if (out)
                    fwrite(&record, sizeof record, 1, out);
            }
        }
    }
    return count;
}

void drcov_write(FILE *out, const struct coverage_map *coverage_map)
{
    fprintf(out,
            "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count %zu\n"
            "Columns: id, base, end, entry, path\n",
            coverage_map->count);
    for (size_t id = 0; id < coverage_map->count; id++)
        write_module(out, coverage_map->items[id]->module, id);
    fprintf(out, "BB Table: %zu bbs\n", write_blocks(NULL, coverage_map));
    write_blocks(out, coverage_map);
}
