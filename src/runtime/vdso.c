#include "runtime/vdso.h"

#include <elf.h>
#include <sys/mman.h>

#include "runtime/bare.h"
#include "runtime/fuzzer.h"

enum {
    STUB_BYTES = 8
};

static const struct {
    const char *name;
    uint32_t number;
} vdso_calls[] = {
    {"clock_gettime", __NR_clock_gettime},
    {"clock_getres", __NR_clock_getres},
    {"gettimeofday", __NR_gettimeofday},
    {"time", __NR_time},
    {"getcpu", __NR_getcpu},
};

// Writes `mov eax, number; syscall; ret`. Functions that we do not know fail with ENOSYS.
static void write_stub(uint8_t *stub, const char *name)
{
    const char *bare_name = string_after(name, "__vdso_");
    uint32_t number = UINT16_MAX;
    for (size_t i = 0; i < COUNT_OF(vdso_calls); i++)
        if (string_equal(bare_name ? bare_name : name, vdso_calls[i].name))
            number = vdso_calls[i].number;
    memcpy(stub, "\xb8....\x0f\x05\xc3", STUB_BYTES);
    memcpy(stub + 1, &number, sizeof number);
}

uint64_t vdso_replace(uint64_t original)
{
    // The image is a whole ELF file, linked at 0, which ends with its section headers.
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
    size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    size_t room = page_up(size) + PAGE_BYTES;
    uint8_t *copy = (uint8_t *)must(sys(mmap, VDSO_COPY, room, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1),
                                    "map a vDSO");
    memcpy(copy, header, size);

    const Elf64_Shdr *sections = (const Elf64_Shdr *)(copy + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        Elf64_Sym *symbols = (Elf64_Sym *)(copy + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_DYNSYM && i < table->sh_size / sizeof *symbols;
             i++) {
            if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC)
                continue;
            const char *names = (const char *)copy + sections[table->sh_link].sh_offset;
            symbols[i].st_value = page_up(size) + i * STUB_BYTES;
            write_stub(copy + symbols[i].st_value, names + symbols[i].st_name);
        }
    }
    sys(mprotect, copy, room, PROT_READ | PROT_EXEC);
    return (uint64_t)copy;
}
