#include "report/compiler_code.h"

#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

// The run-time of afl-cc or of a sanitizer, and start-up code that has unwind tables.
#define NAMES                                                                                      \
    "@(?(_Z*[0-9])__@(afl|?san|ubsan|sanitizer|intercept)*|__libc_csu_init|__do_@(init|fini))"

// From the constructors and destructors. The compiler's own have neither a size nor unwind tables,
// which tells them from the program's even in a stripped file.
struct walk {
    const struct cfg *cfg;
    bool *found;
    uint32_t *blocks, count;
};

static void visit(struct walk *walk, uint32_t block)
{
    const struct cfg *cfg = walk->cfg;
    if (block == NO_BLOCK || walk->found[block] ||
        !cfg->functions[cfg->blocks[block].function].guessed)
        return;
    walk->found[block] = true;
    walk->blocks[walk->count++] = block;
}

// The pointer at `place`. Some linkers leave its value only in its relocation.
static uint64_t pointer_at(const struct image *image, uint64_t place)
{
    const struct segment *home = image_segment_at(image, place);
    uint64_t value = 0;
    if (home && home->file_size - (place - home->address) >= sizeof value)
        memcpy(&value, home->bytes + (place - home->address), sizeof value);
    GElf_Shdr header;
    GElf_Rela relocation;
    for (Elf_Scn *section = NULL; !value && (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; !value && gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == place)
                value = (uint64_t)relocation.r_addend;
    }
    return value;
}

// Only those with a priority come before the compiler's.
static void visit_array(struct walk *walk, const GElf_Shdr *array)
{
    enum {
        MAX_LEADING = 16
    };
    uint32_t before = walk->count;
    for (uint64_t i = 0; i < MIN(array->sh_size / sizeof i, MAX_LEADING) && walk->count == before;
         i++)
        visit(walk,
              cfg_block_at(walk->cfg, pointer_at(walk->cfg->image, array->sh_addr + i * sizeof i)));
}

static void find_start_up(struct walk *walk)
{
    const struct cfg *cfg = walk->cfg;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(cfg->image->elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_INIT_ARRAY || header.sh_type == SHT_FINI_ARRAY))
            visit_array(walk, &header);
    if (cfg->image->init)
        visit(walk, cfg_block_at(cfg, cfg->image->init));
    for (uint32_t i = 0; i < walk->count; i++) {
        visit(walk, cfg->blocks[walk->blocks[i]].next);
        visit(walk, cfg->blocks[walk->blocks[i]].target);
    }
}

bool *compiler_code_find(const struct cfg *cfg)
{
    bool *found = allocate(cfg->block_count, sizeof *found);
    struct walk walk = {cfg, found, .blocks = allocate(cfg->block_count, sizeof *walk.blocks)};
    find_start_up(&walk);
    free(walk.blocks);

    for (uint32_t i = 0; i < cfg->function_count; i++) {
        const struct function *function = &cfg->functions[i];
        if (function->name && fnmatch(NAMES, function->name, FNM_EXTMATCH) == 0)
            memset(found + function->first_block, true, function->block_count);
    }
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct imported *callee = cfg->blocks[i].import;
        found[i] |= callee && strcmp(callee->name, "__stack_chk_fail") == 0;
    }
    return found;
}
