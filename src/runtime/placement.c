#include "runtime/placement.h"

#include <sys/mman.h>

#include "runtime/descriptors.h"
#include "runtime/fuzzer.h"
#include "runtime/maps.h"

//     mov  eax, __NR_mmap      becomes      mov  eax, placement_system_call
//     syscall                               call rax
//
// A decoder reads the loader's file. It still follows, since either way the CPU reports a transfer
// that only the trace can decide, and control comes back to the next instruction.
struct __attribute__((packed)) call_site {
    uint8_t move;
    uint32_t value;
    uint8_t transfer[2];
};

static void redirect_calls(const struct mapping *code)
{
    static const struct call_site old = {0xb8, __NR_mmap, {0x0f, 0x05}};
    const struct call_site new = {0xb8, (uint32_t)(uint64_t)placement_system_call, {0xff, 0xd0}};
    struct range range = code->range;
    if (sys(mprotect, range.start, range.end - range.start, PROT_READ | PROT_WRITE) < 0)
        return;
    for (uint8_t *at = (uint8_t *)range.start; at + sizeof old <= (uint8_t *)range.end; at++)
        if (*at == old.move && memcmp(at, &old, sizeof old) == 0)
            memcpy(at, &new, sizeof new);
    must(sys(mprotect, range.start, range.end - range.start, code->protection),
         "protect the loader's code");
}

void placement_open(struct range loader)
{
    struct maps maps;
    maps_open(&maps);
    for (struct mapping mapping; maps_next(&maps, &mapping);)
        if ((mapping.protection & PROT_EXEC) && ranges_overlap(mapping.range, loader))
            redirect_calls(&mapping);
    maps_close(&maps);
}

static __attribute__((noinline)) long ask_for_place(long fd, uint64_t length)
{
    char path[PATH_BYTES];
    if (!descriptors_path(fd, path))
        return 0;
    return (long)fuzzer_ask((struct question){CALL_PLACE,
                                              {length, PAGE_BYTES, true},
                                              .text = path,
                                              .text_size = string_length(path) + 1});
}

// glibc first maps a library's whole span, and passes MAP_DENYWRITE for nothing else. If the place
// is taken, the kernel chooses another.
long placement_mmap(long address, long length, long protection, long flags, long fd, long offset)
{
    if (!address && (flags & MAP_DENYWRITE))
        address = ask_for_place(fd, (uint64_t)length);
    return sys(mmap, address, length, protection, flags, fd, offset);
}
