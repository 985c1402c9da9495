#include "crash_handler/static_program.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "runtime/bare.h"

enum {
    MAX_PROGRAM_HEADERS = 64,
};

struct program {
    long fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_PROGRAM_HEADERS];
    uint64_t bias, headers_address;
};

// A zero in %rdx says that the target has no finalizer to register.
__asm__(
    ".text; .globl _start; _start: mov %rsp, %rdi; call load_target; xor %edx, %edx; jmp *%rax");

static _Noreturn void give_up(void)
{
    for (;;)
        sys(exit_group, CANNOT_LOAD);
}

static uint64_t check(long result)
{
    if (result < 0)
        give_up();
    return (uint64_t)result;
}

static void map_segment(const struct program *program, const Elf64_Phdr *segment)
{
    int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uint64_t start = program->bias + segment->p_vaddr, page = page_down(start);
    uint64_t file_end = start + segment->p_filesz;
    check(sys(mmap, page, start + segment->p_memsz - page, protection,
              MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1));
    if (!segment->p_filesz)
        return;
    check(sys(mmap, page, file_end - page, protection, MAP_PRIVATE | MAP_FIXED, program->fd,
              page_down(segment->p_offset)));
    if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
        memset((void *)file_end, 0, page_up(file_end) - file_end);
}

static void map_program(struct program *program)
{
    const Elf64_Ehdr *header = &program->header;
    const Elf64_Phdr *end = program->segments + header->e_phnum;
    uint64_t size = 0;
    for (const Elf64_Phdr *segment = program->segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            size = segment->p_vaddr + segment->p_memsz; // they are in order of address
    if (header->e_type == ET_DYN)
        program->bias = check(sys(mmap, NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1));

    for (const Elf64_Phdr *segment = program->segments; segment < end; segment++) {
        if (segment->p_type != PT_LOAD || !segment->p_memsz)
            continue;
        map_segment(program, segment);
        if (header->e_phoff - segment->p_offset < segment->p_filesz)
            program->headers_address =
                program->bias + segment->p_vaddr + header->e_phoff - segment->p_offset;
    }
}

// The stack is argc, argv, NULL, envp, NULL, auxv.
static void describe_program(uint64_t *stack, const struct program *program)
{
    uint64_t *word = stack + stack[0] + 2;
    while (*word++) {
    }
    for (; word[0] != AT_NULL; word += 2) {
        if (word[0] == AT_PHDR)
            word[1] = program->headers_address;
        else if (word[0] == AT_PHNUM)
            word[1] = program->header.e_phnum;
        else if (word[0] == AT_ENTRY)
            word[1] = program->bias + program->header.e_entry;
    }
}

uint64_t static_program_load(const char *path, uint64_t *stack, uint64_t *bias)
{
    struct program program = {.fd = sys(open, path, O_RDONLY)};
    check(sys(pread64, program.fd, &program.header, sizeof program.header, 0));
    check(MAX_PROGRAM_HEADERS - program.header.e_phnum);
    check(sys(pread64, program.fd, program.segments, program.header.e_phnum * sizeof(Elf64_Phdr),
              program.header.e_phoff));
    map_program(&program);
    sys(close, program.fd);
    describe_program(stack, &program);
    *bias = program.bias;
    return program.bias + program.header.e_entry;
}
