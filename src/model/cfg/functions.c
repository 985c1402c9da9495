#include "model/cfg/functions.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/order.h"

enum {
    // How linkers and compilers for x86-64 write an address in the unwind tables.
    RELATIVE_POINTER = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
};

static void add(struct extent_list *list, struct extent extent)
{
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = extent;
}

static int by_address(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    // Of several names the shortest tends to be the public one: malloc, not __libc_malloc.
    size_t a_length = a->name ? strlen(a->name) : SIZE_MAX;
    size_t b_length = b->name ? strlen(b->name) : SIZE_MAX;
    return COMPARE(a_length, b_length);
}

static void sort(struct extent_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_address);
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

static uint64_t bytes_left(const struct segment *segment, uint64_t address)
{
    return segment->address + segment->file_size - address;
}

// Symbols.

static void add_symbol(void *list, struct function_symbol symbol)
{
    if (!symbol.indirect)
        add(list, (struct extent){symbol.address, symbol.address + symbol.size,
                                  *symbol.name ? symbol.name : NULL, EXTENT_FUNCTION});
}

// Unwind tables, which stripping leaves in place.

static int32_t read_int32(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// A static program may lack the program header, and any program its section headers.
static uint64_t find_eh_frame(const struct image *image, uint64_t *size)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (gelf_getshdr(section, &header) &&
            strcmp(section_name(image->elf, &header), ".eh_frame") == 0) {
            *size = header.sh_size;
            return header.sh_addr;
        }
    }
    *size = UINT64_MAX;
    GElf_Phdr index;
    for (int i = 0; gelf_getphdr(image->elf, i, &index); i++) {
        const struct segment *home = image_segment_at(image, index.p_vaddr);
        if (index.p_type != PT_GNU_EH_FRAME || !home || bytes_left(home, index.p_vaddr) < 8)
            continue;
        const uint8_t *bytes = home->bytes + (index.p_vaddr - home->address);
        if (bytes[1] == RELATIVE_POINTER)
            return index.p_vaddr + 4 + (uint64_t)read_int32(bytes + 4);
    }
    return 0;
}

// The encoding's byte comes last in every augmentation that compilers write: zR, zPLR and zRS.
static uint32_t pointer_encoding(const Dwarf_CIE *cie)
{
    bool stated = cie->augmentation_data_size && strchr(cie->augmentation, 'R');
    return stated ? cie->augmentation_data[cie->augmentation_data_size - 1] : DW_EH_PE_omit;
}

static void add_unwound(struct extent_list *list, const struct image *image)
{
    uint64_t size, address = find_eh_frame(image, &size);
    const struct segment *home = address ? image_segment_at(image, address) : NULL;
    if (!home)
        return;
    const uint8_t *table = home->bytes + (address - home->address);
    uint64_t left = bytes_left(home, address);
    Elf_Data data = {.d_buf = (void *)table, .d_size = size < left ? size : left};
    const uint8_t *identity = (const uint8_t *)elf_getident(image->elf, NULL);

    struct map encodings = {0}; // by the offset of a CIE
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(identity, &data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            map_put(&encodings, at, 0, pointer_encoding(&entry.cie));
            continue;
        }
        const uint8_t *fields = entry.fde.start;
        uint32_t encoding = map_get(&encodings, entry.fde.CIE_pointer, 0);
        if (entry.fde.end - fields < 8 ||
            (encoding != RELATIVE_POINTER && encoding != DW_EH_PE_udata4))
            continue;
        uint64_t start = (uint64_t)read_int32(fields);
        if (encoding == RELATIVE_POINTER)
            start += address + (uint64_t)(fields - table);
        add(list, (struct extent){.address = start, start + (uint32_t)read_int32(fields + 4)});
    }
    map_close(&encodings);
}

// The division.

// The segment that image_segment_at gives for every one of these bytes, or NULL. Segments may
// overlap, and then the first counts.
static const struct segment *home_of(const struct image *image, uint64_t address, uint64_t size)
{
    const struct segment *home = image_segment_at(image, address);
    if (!home || size > bytes_left(home, address))
        return NULL;
    for (const struct segment *other = image->segments; other < home; other++)
        if (other->file_size && other->address - address < size)
            return NULL;
    return home;
}

// The executable sections, or without any the executable segments.
static struct extent_list find_code(const struct image *image)
{
    struct extent_list code = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        const struct segment *home = home_of(image, header.sh_addr, header.sh_size);
        if (!home || !home->executable)
            continue;
        bool stubs = strncmp(section_name(image->elf, &header), ".plt", 4) == 0;
        add(&code, (struct extent){header.sh_addr, header.sh_addr + header.sh_size,
                                   .kind = stubs ? EXTENT_STUBS : EXTENT_UNKNOWN});
    }
    bool has_sections = code.count > 0;
    for (size_t i = 0; !has_sections && i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        if (segment->executable && home_of(image, segment->address, segment->file_size) == segment)
            add(&code, (struct extent){segment->address, segment->address + segment->file_size,
                                       .kind = EXTENT_UNKNOWN});
    }
    sort(&code);
    return code;
}

// Adds the functions that start in `rest`, and what lies between them.
static void divide(struct extent_list *out, struct extent rest, const struct extent_list *known)
{
    for (size_t i = 0; rest.kind != EXTENT_STUBS && i < known->count; i++) {
        struct extent function = known->items[i];
        if (function.address < rest.address || function.address >= rest.end)
            continue;
        for (; i + 1 < known->count && known->items[i + 1].address == function.address; i++)
            if (known->items[i + 1].end > function.end)
                function.end = known->items[i + 1].end;

        if (function.address > rest.address)
            add(out, (struct extent){rest.address, function.address, rest.name, EXTENT_UNKNOWN});
        // A symbol without a size names whatever follows it.
        bool sized = function.end > function.address && function.end <= rest.end;
        if (sized)
            add(out, function);
        rest.address = sized ? function.end : function.address;
        rest.name = sized ? NULL : function.name;
    }
    if (rest.address < rest.end)
        add(out, rest);
}

struct extent_list functions_find(const struct image *image)
{
    struct extent_list known = {0}, out = {0}, code = find_code(image);
    image_functions(image, SHT_DYNSYM, add_symbol, &known);
    image_functions(image, SHT_SYMTAB, add_symbol, &known);
    add_unwound(&known, image);
    sort(&known);
    for (size_t i = 0; i < code.count; i++)
        if (!out.count || code.items[i].address >= out.items[out.count - 1].end)
            divide(&out, code.items[i], &known);
    free(code.items);
    free(known.items);
    return out;
}
