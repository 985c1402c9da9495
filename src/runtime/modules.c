#include "runtime/modules.h"

#include <sys/mman.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"

enum {
    HUGE_ALIGNMENT = 2 << 20, // the largest that linkers give a segment
};

static uint64_t ask_about_file(struct question question, long fd)
{
    char path[PATH_BYTES];
    if (!descriptors_path(fd, path))
        return 0;
    question.text = path;
    question.text_size = string_length(path) + 1;
    return fuzzer_ask(question);
}

bool modules_may_load(long fd)
{
    return ask_about_file((struct question){.kind = CALL_EXEC}, fd);
}

uint64_t modules_place(long fd, uint64_t length, uint64_t alignment)
{
    return ask_about_file((struct question){CALL_PLACE, .arguments = {length, alignment}}, fd);
}

uint64_t modules_announce_code(long fd, uint64_t address, uint64_t offset, enum mapper mapper)
{
    return ask_about_file((struct question){CALL_MAPPED, .arguments = {address, offset, mapper}},
                          fd);
}

bool modules_may_hold(uint64_t address)
{
    return address < RUNTIME_IMAGE || (address >= FAR_ARENA && address < FAR_ARENA_END);
}

void modules_announce_rewrite(uint64_t address, uint64_t length)
{
    if (modules_may_hold(address))
        fuzzer_ask((struct question){CALL_UNPROTECTED, .arguments = {address, length}});
}

// musl's loader is its libc too, so there this holds for every mapping.
static bool is_by_loader(const struct thread *thread, const struct syscall *call)
{
    return range_holds(thread->guest->loader, thread->regs.rcx) || (call->arg[3] & MAP_DENYWRITE);
}

bool modules_may_reserve(struct thread *thread, const struct syscall *call)
{
    return is_by_loader(thread, call) && call->arg[2] == PROT_NONE &&
           descriptors_last_opened(thread->guest) >= 0;
}

// A dynamic loader first reserves a library's whole span, wherever the kernel likes. We choose
// instead, so that the library's translations hold in every run. Gives 0 for any other mapping.
static uint64_t library_address(struct thread *thread, const struct syscall *call, int fd)
{
    uint64_t flags = call->arg[3];
    if (!is_by_loader(thread, call) || call->arg[0] || (flags & (MAP_FIXED | MAP_SHARED)))
        return 0;
    if (!(flags & MAP_ANONYMOUS))
        return modules_place(fd, call->arg[1], PAGE_BYTES);
    // For widely aligned segments, glibc reserves with no file: it means the one just opened.
    if (!modules_may_reserve(thread, call))
        return 0;
    return modules_place(descriptors_last_opened(thread->guest), call->arg[1], HUGE_ALIGNMENT);
}

// A loader that is run as a program maps the real one before any other code.
static void announce_program(struct guest *guest, int fd, uint64_t address, uint64_t offset)
{
    guest->awaits_program = false;
    guest->entry_point = modules_announce_code(fd, address, offset, MAPPED_AS_EXECUTABLE);
    if (guest->entry_point < PAGE_BYTES)
        give_up("trace the program that the loader was given, which is a temporary file or has "
                "the addresses of a wrapper; start the loader yourself, on a lasting copy",
                0);
}

// Whether a mapping may take the place of a module's code, unless it is announced as code itself.
static bool may_replace_code(const struct thread *thread, const struct syscall *call)
{
    uint64_t flags = call->arg[3];
    if (is_by_loader(thread, call))
        return (flags & MAP_FIXED) && (flags & MAP_ANONYMOUS) && thread->guest->entered;
    return (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) ||
           (call->arg[0] && (call->arg[2] & PROT_EXEC));
}

static void announce_mapping(struct thread *thread, const struct syscall *call, uint64_t address)
{
    struct guest *guest = thread->guest;
    int fd = (int)call->arg[4];
    bool replaces = may_replace_code(thread, call);
    bool is_code = !(call->arg[3] & MAP_ANONYMOUS) && (call->arg[2] & PROT_EXEC);
    enum mapper mapper = guest->executed ? MAPPED_AFTER_EXEC : MAPPED_BY_GUEST;
    if (is_code && guest->awaits_program)
        announce_program(guest, fd, address, call->arg[5]);
    else if (is_code)
        replaces |= modules_announce_code(fd, address, call->arg[5], mapper) == ANSWER_OVER_CODE;
    if (replaces)
        modules_announce_rewrite(address, call->arg[1]);
}

long modules_map(struct thread *thread, struct syscall *call)
{
    long address = -EEXIST;
    uint64_t place = library_address(thread, call, (int)call->arg[4]);
    if (place) {
        struct syscall placed = *call;
        placed.arg[0] = place;
        placed.arg[3] |= MAP_FIXED_NOREPLACE;
        address = forward(&placed);
    }
    if (address == -EEXIST)
        address = forward(call);
    if (address >= 0)
        announce_mapping(thread, call, (uint64_t)address);
    return address;
}
