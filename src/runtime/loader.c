#include "runtime/loader.h"

#include <asm/hwcap2.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "abi/driver.h"
#include "runtime/arguments.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/modules.h"
#include "runtime/native.h"
#include "runtime/vdso.h"

enum {
    MAX_PROGRAM_HEADERS = 64,
    RANDOM_BYTES = 16, // at AT_RANDOM
};

struct program {
    long fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_PROGRAM_HEADERS];
    uint64_t bias;
    struct range span;
    bool is_loader; // a dynamic loader, run as a program
};

static const Elf64_Phdr *find_segment(const struct program *program, uint32_t type)
{
    for (size_t i = 0; i < program->header.e_phnum; i++)
        if (program->segments[i].p_type == type)
            return &program->segments[i];
    return NULL;
}

static void read_exactly(const struct program *program, void *to, size_t size, uint64_t offset)
{
    if (must(sys(pread64, program->fd, to, size, offset), "read the program") != (long)size)
        give_up("read the program, which is cut short", 0);
}

static void map_segment(struct program *program, const Elf64_Phdr *segment, enum mapper mapper)
{
    int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uint64_t start = program->bias + segment->p_vaddr, offset = page_down(segment->p_offset);
    uint64_t file_end = start + segment->p_filesz, end = page_up(start + segment->p_memsz);
    uint64_t mapped = page_down(start);

    if (segment->p_filesz) {
        must(sys(mmap, mapped, file_end - mapped, protection, MAP_PRIVATE | MAP_FIXED, program->fd,
                 offset),
             "map a segment");
        if (protection & PROT_EXEC)
            program->is_loader |=
                modules_announce_code(program->fd, mapped, offset, mapper) == ANSWER_LOADER;
        mapped = page_up(file_end);
        if (segment->p_memsz > segment->p_filesz && (protection & PROT_WRITE))
            memset((void *)file_end, 0, mapped - file_end);
    }
    if (end > mapped)
        must(sys(mmap, mapped, end - mapped, protection, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS,
                 -1),
             "map the program's zeroed data");
}

static void place_program(struct program *program)
{
    struct range span = {-1UL, 0};
    uint64_t alignment = PAGE_BYTES;
    for (size_t i = 0; i < program->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &program->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uint64_t end = page_up(segment->p_vaddr + segment->p_memsz);
        span.start = smaller(span.start, page_down(segment->p_vaddr));
        span.end = larger(end, span.end);
        alignment = larger(segment->p_align, alignment);
    }
    program->bias = 0;
    if (program->header.e_type == ET_DYN)
        program->bias = modules_place(program->fd, span.end - span.start, alignment) - span.start;
    program->span = (struct range){program->bias + span.start, program->bias + span.end};
    if (ranges_overlap(program->span, RUNTIME_WINDOW))
        give_up("map the program, which needs the addresses from 0x70000000 to 0x80000000", 0);
}

static void open_program(struct program *program, const char *path, enum mapper mapper)
{
    program->fd = must(sys(open, path, O_RDONLY | O_CLOEXEC), "open the program or its loader");
    read_exactly(program, &program->header, sizeof program->header, 0);
    size_t count = program->header.e_phnum;
    if (count > MAX_PROGRAM_HEADERS)
        give_up("load a program with more than 64 program headers", 0);
    read_exactly(program, program->segments, count * sizeof(Elf64_Phdr), program->header.e_phoff);

    place_program(program);
    for (size_t i = 0; i < count; i++)
        if (program->segments[i].p_type == PT_LOAD)
            map_segment(program, &program->segments[i], mapper);
}

static uint64_t headers_address(const struct program *program)
{
    uint64_t offset = program->header.e_phoff;
    for (size_t i = 0; i < program->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &program->segments[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
            return program->bias + segment->p_vaddr + offset - segment->p_offset;
    }
    return 0;
}

static void map_stack(const struct program *program)
{
    struct rlimit limit = {0};
    sys(getrlimit, RLIMIT_STACK, &limit);
    uint64_t size = page_up(smaller(limit.rlim_cur, MAX_STACK_BYTES));
    const Elf64_Phdr *stack_header = find_segment(program, PT_GNU_STACK);
    int protection =
        PROT_READ | PROT_WRITE | (stack_header && (stack_header->p_flags & PF_X) ? PROT_EXEC : 0);
    must(sys(mmap, STACK_TOP - size, size, protection,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1),
         "map a stack");
}

static uint64_t push(uint64_t *top, const void *data, size_t size)
{
    *top -= size;
    return (uint64_t)memcpy((void *)*top, data, size);
}

static uint64_t push_string(uint64_t *top, const char *text)
{
    return push(top, text, string_length(text) + 1);
}

static void rewrite_auxiliary(const struct guest *guest, Elf64_auxv_t *entry,
                              const struct program *program, uint64_t loader_base, uint64_t *top)
{
    uint64_t *value = &entry->a_un.a_val;
    if (entry->a_type == AT_PHDR)
        *value = headers_address(program);
    else if (entry->a_type == AT_PHNUM)
        *value = program->header.e_phnum;
    else if (entry->a_type == AT_ENTRY)
        *value = program->bias + program->header.e_entry;
    else if (entry->a_type == AT_BASE)
        *value = loader_base;
    else if (entry->a_type == AT_EXECFN)
        *value = push_string(top, guest->executable);
    else if (entry->a_type == AT_SYSINFO_EHDR && !SHARED->setup.native)
        *value = vdso_replace(*value);
    else if (entry->a_type == AT_HWCAP2 && !SHARED->setup.native)
        *value &= HWCAP2_RING3MWAIT | HWCAP2_FSGSBASE; // like cpuid, only what we know
    else if (entry->a_type == AT_FLAGS && SHARED->setup.input_route == INPUT_BY_DRIVER)
        *value = SHARED->setup.native ? (uint64_t)native_serve_driver : ASK_BY_SYSCALL;
    else if (entry->a_type == AT_PLATFORM)
        *value = push_string(top, (const char *)*value);
    else if (entry->a_type == AT_RANDOM)
        *value = push(top, "\x9e\x37\x79\xb9\x7f\x4a\x7c\x15\xf3\x9c\xc0\x60\x5c\xed\xc8\x34",
                      RANDOM_BYTES);
}

// Our own initial stack is argc, argv, NULL, envp, NULL, auxv. It is edited where it is, to point
// at copies of the strings, and then copied itself. Gives the guest's stack pointer.
static uint64_t build_stack(struct guest *guest, uint64_t *words, const struct program *program,
                            uint64_t loader_base)
{
    uint64_t *end = words + words[0] + 2;
    while (*end++) {
    }
    uint64_t top = STACK_TOP - sizeof(uint64_t);
    for (uint64_t *word = end - 1; word > words; word--) {
        const char *text = (const char *)*word;
        uint64_t placed =
            text && word > words + words[0] ? arguments_place_variable(guest, text) : 0;
        *word = text && !placed ? push_string(&top, text) : placed;
    }

    Elf64_auxv_t *entry = (Elf64_auxv_t *)end;
    for (; entry->a_type != AT_NULL; entry++) {
        rewrite_auxiliary(guest, entry, program, loader_base, &top);
        if (entry->a_type == AT_HWCAP2)
            guest->has_fsgsbase = entry->a_un.a_val & HWCAP2_FSGSBASE;
    }
    size_t size = (size_t)((char *)(entry + 1) - (char *)words);
    return (uint64_t)memcpy((void *)((top - size) & ~15UL), words, size);
}

void loader_load(struct thread *thread, uint64_t *initial_stack)
{
    struct guest *guest = thread->guest;
    struct program program = {0}, interpreter = {0};
    open_program(&program, guest->executable, MAPPED_AS_EXECUTABLE);
    uint64_t start = guest->entry_point = program.bias + program.header.e_entry;

    const Elf64_Phdr *request = find_segment(&program, PT_INTERP);
    if (request) {
        char path[PATH_BYTES] = "";
        read_exactly(&program, path, smaller(request->p_filesz, sizeof path - 1),
                     request->p_offset);
        open_program(&interpreter, path, MAPPED_AS_LOADER);
        sys(close, interpreter.fd);
        guest->loader = interpreter.span;
        start = interpreter.bias + interpreter.header.e_entry;
    }
    sys(close, program.fd);
    if (program.is_loader) {
        // Such a loader does not go by AT_ENTRY, which is how native.c gets control.
        if (SHARED->setup.native && SHARED->setup.input_route != INPUT_BY_DRIVER)
            give_up("start a program through its loader under --trace pt; use --trace translate",
                    0);
        guest->loader = program.span;
        guest->awaits_program = true;
    }

    map_stack(&program);
    thread->regs.rsp = build_stack(guest, initial_stack, &program, interpreter.bias);
    thread_jump(thread, start);
}
