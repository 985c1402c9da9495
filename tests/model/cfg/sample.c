#include "sample.h"

#include <gelf.h>
#include <string.h>

void sample_open(struct sample *sample, const char *path)
{
    struct error error;
    cr_assert(image_open(&sample->image, path, &error) &&
                  cfg_open(&sample->cfg, &sample->image, path, &error),
              "%s", error.message);
}

void sample_close(struct sample *sample)
{
    cfg_close(&sample->cfg);
    image_close(&sample->image);
}

uint64_t address_of(const char *label)
{
    struct image image;
    struct error error;
    cr_assert(image_open(&image, SAMPLES "/shapes", &error), "%s", error.message);
    uint64_t address = 0;
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image.elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
                if (strcmp(elf_strptr(image.elf, header.sh_link, symbol.st_name), label) == 0)
                    address = symbol.st_value;
    image_close(&image);
    cr_assert(address, "no label %s", label);
    return address;
}

uint32_t block_of(const struct sample *sample, const char *label)
{
    uint32_t block = cfg_block_at(&sample->cfg, address_of(label));
    cr_assert_neq(block, NO_BLOCK, "%s is in no block", label);
    return block;
}
