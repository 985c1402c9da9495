#include "crash_handler/panics.h"

#include <sys/mman.h>

#include "crash_handler/crash_handler.h"
#include "runtime/bare.h"

enum {
    MAX_BREAKPOINTS = 16,
    MOVABS_BYTES = 10,
    INT3 = 0xcc,
};

static struct {
    struct breakpoint {
        const uint8_t *address;
        uint8_t number; // of the register that the instruction loads
    } items[MAX_BREAKPOINTS];
    size_t count;
} breakpoints;

static uint64_t constant_of(const uint8_t *movabs)
{
    uint64_t constant;
    __builtin_memcpy(&constant, movabs + 2, sizeof constant);
    return constant;
}

//      movabs reg, "MOZ\0RUST"         ; in either byte order, by Rust's version
// What catches a panic has the same, with a `cmp` after it.
static bool loads_class(const uint8_t *code)
{
    static const volatile uint64_t class = 0x4d4f5a0052555354; // kept out of our own code
    return (code[0] & 0xfe) == 0x48 && (code[1] & 0xf8) == 0xb8 &&
           (constant_of(code) == class || constant_of(code) == __builtin_bswap64(class)) &&
           (code[MOVABS_BYTES + 1] & 0xfd) != 0x39;
}

static void set_breakpoint(uint8_t *code)
{
    uint64_t page = page_down((uint64_t)code);
    if (breakpoints.count == MAX_BREAKPOINTS ||
        sys(mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE) != 0)
        return;
    breakpoints.items[breakpoints.count++] =
        (struct breakpoint){code, (uint8_t)((code[0] & 1) << 3 | (code[1] & 7))};
    *code = INT3;
    sys(mprotect, page, PAGE_BYTES, PROT_READ | PROT_EXEC);
}

// START-END PERMISSIONS ...
static void search_mapping(const char *line)
{
    uint8_t *code = (uint8_t *)parse_number(&line, 16);
    line++;
    const uint8_t *end = (const uint8_t *)parse_number(&line, 16);
    if (!string_after(line, " r-xp"))
        return;
    for (; code + MOVABS_BYTES + 2 <= end; code++)
        if (loads_class(code))
            set_breakpoint(code);
}

void panics_watch(struct crash_dump *dump)
{
    if (!(dump->watches & WATCH_PANIC) || dump->state != CRASH_DUMP_NONE)
        return;
    crash_handler_copy_maps(dump);
    for (uint32_t i = 0, start = 0; i < dump->maps_size; i++) {
        if (dump->maps[i] == '\n') {
            search_mapping(dump->maps + start);
            start = i + 1;
        }
    }
}

bool panics_step(greg_t *registers)
{
    for (size_t i = 0; i < breakpoints.count; i++) {
        const struct breakpoint *point = &breakpoints.items[i];
        if (registers[REG_RIP] == (greg_t)(point->address + 1)) {
            registers[context_index(point->number)] = (greg_t)constant_of(point->address);
            registers[REG_RIP] = (greg_t)(point->address + MOVABS_BYTES);
            return true;
        }
    }
    return false;
}
