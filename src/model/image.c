#include "model/image.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define PAGE_BYTES     UINT64_C(4096)
#define USER_SPACE_END (UINT64_C(1) << 47)
#define VERSION_HIDDEN 0x8000 // in a symbol's version: it is not the default one

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

// The string at `offset` in `size` bytes, if it also ends there.
static const char *string_within(const uint8_t *bytes, uint64_t size, uint64_t offset)
{
    bool ends = offset < size && memchr(bytes + offset, 0, size - offset);
    return ends ? (const char *)bytes + offset : NULL;
}

static bool damaged(const char *path, const char *how, struct error *error)
{
    return fail(error, "%s is a damaged ELF file: %s; get an intact copy", path, how);
}

static bool map_file(struct image *image, const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return fail(error, "cannot read %s: %s; check its path and permissions", path,
                    strerror(errno));

    if (fstat(fd, &image->stamp) == 0 && S_ISREG(image->stamp.st_mode)) {
        elf_version(EV_CURRENT);
        image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    }
    bool ok = image->elf && elf_kind(image->elf) == ELF_K_ELF &&
              elf_rawfile(image->elf, &image->file_size) && elf_cntl(image->elf, ELF_C_FDDONE) == 0;
    close(fd);
    return ok || fail(error, "%s is not an ELF file; name an x86-64 Linux program", path);
}

static const char *machine_name(unsigned machine)
{
    switch (machine) {
    case EM_ARM:
        return "Arm";
    case EM_AARCH64:
        return "AArch64";
    case EM_MIPS:
        return "MIPS";
    case EM_PPC:
    case EM_PPC64:
        return "PowerPC";
    case EM_RISCV:
        return "RISC-V";
    case EM_S390:
        return "s390";
    default:
        return "another processor";
    }
}

static bool read_header(struct image *image, const char *path, struct error *error)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(image->elf, &header))
        return damaged(path, "its header is cut short", error);
    bool is_x86 = header.e_machine == EM_X86_64 || header.e_machine == EM_386;
    if (!is_x86 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(error, "%s is built for %s; use its x86-64 build", path,
                    machine_name(header.e_machine));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
        return fail(error, "%s is a 32-bit program; use its 64-bit (x86-64) build", path);
    if (header.e_type == ET_REL)
        return fail(error, "%s is an object file; link it into a program, and name that", path);
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return fail(error, "%s is %s; name a program", path,
                    header.e_type == ET_CORE ? "a core dump" : "an ELF file of an unknown type");

    image->entry = header.e_entry;
    image->relocatable = header.e_type == ET_DYN;
    return true;
}

// Returns what is wrong with the segment, or NULL.
static const char *add_segment(struct image *image, const GElf_Phdr *header, const uint8_t *file)
{
    if (header->p_filesz > header->p_memsz ||
        !fits(header->p_vaddr, header->p_memsz, USER_SPACE_END))
        return "a segment does not fit in memory";
    if (header->p_filesz && !fits(header->p_offset, header->p_filesz, image->file_size))
        return "a segment runs past the end of the file";
    if (header->p_filesz && (header->p_vaddr - header->p_offset) % PAGE_BYTES)
        return "a segment is misaligned";

    uint64_t start = header->p_vaddr & -PAGE_BYTES;
    uint64_t end = (header->p_vaddr + header->p_memsz + PAGE_BYTES - 1) & -PAGE_BYTES;
    if (!image->segment_count || start < image->start)
        image->start = start;
    if (end > image->end)
        image->end = end;
    image->segments[image->segment_count++] = (struct segment){
        .address = header->p_vaddr,
        .size = header->p_memsz,
        .offset = header->p_offset,
        .file_size = header->p_filesz,
        .bytes = header->p_filesz ? file + header->p_offset : file,
        .writable = header->p_flags & PF_W,
        .executable = header->p_flags & PF_X,
    };
    return NULL;
}

static const char *string_at(const struct image *image, uint64_t address)
{
    const struct segment *home = image_segment_at(image, address);
    return home ? string_within(home->bytes, home->file_size, address - home->address) : NULL;
}

// Goes by addresses as the loader does, because a program need not have section headers.
static void read_dynamic(struct image *image, uint64_t address)
{
    const struct segment *home = image_segment_at(image, address);
    if (!home)
        return;

    uint64_t strings = 0, soname = 0, first_needed = 0;
    Elf64_Dyn entry;
    for (uint64_t at = address - home->address; fits(at, sizeof entry, home->file_size);
         at += sizeof entry) {
        memcpy(&entry, home->bytes + at, sizeof entry);
        if (entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == DT_NEEDED && !first_needed)
            first_needed = entry.d_un.d_val;
        else if (entry.d_tag == DT_STRTAB)
            strings = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_SONAME)
            soname = entry.d_un.d_val;
        else if (entry.d_tag == DT_INIT)
            image->init = entry.d_un.d_ptr;
    }
    image->soname = soname ? string_at(image, strings + soname) : NULL;
    image->first_library = first_needed ? string_at(image, strings + first_needed) : NULL;
}

// Returns what is wrong with the program headers, or NULL.
static const char *read_program_headers(struct image *image)
{
    const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, NULL);
    size_t count;
    if (elf_getphdrnum(image->elf, &count) != 0 || count > UINT16_MAX)
        return "its program headers cannot be read";

    image->segments = allocate(count, sizeof *image->segments);
    uint64_t dynamic = 0;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(image->elf, (int)i, &header))
            return "its program headers cannot be read";
        if (header.p_type == PT_LOAD && header.p_memsz) {
            const char *fault = add_segment(image, &header, file);
            if (fault)
                return fault;
        } else if (header.p_type == PT_INTERP) {
            if (fits(header.p_offset, header.p_filesz, image->file_size))
                image->interpreter = string_within(file + header.p_offset, header.p_filesz, 0);
            if (!image->interpreter)
                return "the name of its loader is cut short";
        } else if (header.p_type == PT_DYNAMIC) {
            dynamic = header.p_vaddr;
        }
    }
    if (dynamic)
        read_dynamic(image, dynamic);
    return image->segment_count ? NULL : "it has nothing to load";
}

bool image_open(struct image *image, const char *path, struct error *error)
{
    *image = (struct image){0};
    if (map_file(image, path, error) && read_header(image, path, error)) {
        const char *fault = read_program_headers(image);
        if (!fault)
            return true;
        damaged(path, fault, error);
    }
    image_close(image);
    return false;
}

void image_close(struct image *image)
{
    elf_end(image->elf);
    free(image->segments);
    *image = (struct image){0};
}

const struct segment *image_segment_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (address - image->segments[i].address < image->segments[i].file_size)
            return &image->segments[i];
    return NULL;
}

static Elf_Data *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

static bool defines(const GElf_Sym *symbol, int type)
{
    return GELF_ST_TYPE(symbol->st_info) == type && symbol->st_shndx != SHN_UNDEF;
}

static bool is_outdated(Elf_Data *versions, int index)
{
    GElf_Versym version;
    return versions && gelf_getversym(versions, index, &version) && (version & VERSION_HIDDEN);
}

void image_functions(const struct image *image, uint32_t table,
                     void (*visit)(void *context, struct function_symbol function), void *context)
{
    GElf_Shdr header;
    Elf_Data *versions =
        table == SHT_DYNSYM ? find_section(image->elf, SHT_GNU_versym, &header) : NULL;
    Elf_Data *symbols = find_section(image->elf, table, &header);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        bool indirect = defines(&symbol, STT_GNU_IFUNC);
        if (!indirect && !defines(&symbol, STT_FUNC))
            continue;
        const char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);
        visit(context, (struct function_symbol){name ? name : "", symbol.st_value, symbol.st_size,
                                                indirect, is_outdated(versions, i)});
    }
}

static void match_name(void *context, struct function_symbol function)
{
    struct function_symbol *wanted = context;
    if (!function.indirect && !function.outdated && strcmp(function.name, wanted->name) == 0)
        wanted->address = function.address;
}

static uint64_t find_function(const struct image *image, uint32_t table, const char *name)
{
    struct function_symbol wanted = {.name = name};
    image_functions(image, table, match_name, &wanted);
    return wanted.address;
}

uint64_t image_export(const struct image *image, const char *name)
{
    return find_function(image, SHT_DYNSYM, name);
}

uint64_t image_function(const struct image *image, const char *name)
{
    uint64_t exported = image_export(image, name);
    return exported ? exported : find_function(image, SHT_SYMTAB, name);
}

bool image_is_library(const struct image *image)
{
    return !image->entry || (image->first_library && !image->interpreter);
}

bool image_holds_text(const struct image *image, const char *text)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (memmem(image->segments[i].bytes, image->segments[i].file_size, text, strlen(text)))
            return true;
    return false;
}

bool image_is_go(const struct image *image)
{
    return image_holds_text(image, "\xff Go buildinf:");
}

void image_got_slots(const struct image *image, void (*visit)(void *context, struct got_slot slot),
                     void *context)
{
    Elf *elf = image->elf;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header, table;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !gelf_getshdr(elf_getscn(elf, header.sh_link), &table))
            continue;
        Elf_Data *relocations = elf_getdata(section, NULL);
        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        GElf_Rela relocation;
        for (int i = 0; relocations && symbols && gelf_getrela(relocations, i, &relocation); i++) {
            uint64_t type = GELF_R_TYPE(relocation.r_info);
            GElf_Sym symbol;
            if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
                !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
                continue;
            const char *name = elf_strptr(elf, table.sh_link, symbol.st_name);
            uint64_t definition = defines(&symbol, STT_FUNC) ? symbol.st_value : 0;
            if (name)
                visit(context, (struct got_slot){name, relocation.r_offset, definition});
        }
    }
}
