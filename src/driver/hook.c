// The translator diverts a call without touching the code. In a native run a jump is written over
// the function's first bytes, and taken away again when it is reached.
#include <sys/mman.h>

#include "driver/driver.h"

enum {
    JUMP_BYTES = 5,
    SEARCH_STEP = 64 << 10, // bytes
};

static uint64_t patched; // or 0
static uint8_t original[JUMP_BYTES];

static void write_code(uint64_t address, const void *bytes, size_t size)
{
    uint64_t page = page_down(address), length = address + size - page;
    if (sys(mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
        process_give_up("cannot set a breakpoint in ", process.argv[0],
                        "; allow memory that is both writable and executable");
    memcpy((void *)address, bytes, size);
    sys(mprotect, page, length, PROT_READ | PROT_EXEC);
}

// Below the code, since the heap may have to grow above it.
static uint64_t map_page_near(uint64_t address)
{
    for (uint64_t at = page_down(address); at > SEARCH_STEP && address - at < INT32_MAX / 2;) {
        at -= SEARCH_STEP;
        if (sys(mmap, at, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                -1) == (long)at)
            return at;
    }
    process_give_up("there is no room for a breakpoint in ", process.argv[0], "; raise -m");
}

void hook_divert(uint64_t function, uint64_t target)
{
    uint64_t relay = map_page_near(function);
    const struct __attribute__((packed)) {
        uint8_t code[6]; // jmp [rip]
        uint64_t target;
    } far_jump = {{0xff, 0x25}, target};
    const struct __attribute__((packed)) {
        uint8_t opcode;
        uint32_t distance;
    } jump = {0xe9, (uint32_t)(relay - function - JUMP_BYTES)};
    write_code(relay, &far_jump, sizeof far_jump);
    write_code(function, &jump, sizeof jump);
}

void hook_set(struct function_place function)
{
    uint64_t address = process_locate(function);
    if (process_ask(DRIVER_HOOK, address, (uint64_t)hook_stub))
        return;
    memcpy(original, (const void *)address, sizeof original);
    hook_divert(patched = address, (uint64_t)hook_stub);
}

void hook_reached(const struct arguments *kept)
{
    if (patched)
        write_code(patched, original, sizeof original);
    driver_run(kept);
}
