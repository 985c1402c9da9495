#include "triage/crashed_process.h"

#include <elfutils/libdwfl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/user.h>

#include "base/memory.h"

enum {
    SCAN_WORDS = 2048, // of the stack, searched for a return address where unwinding is stuck
    MAX_GUESSES = 3,   // after the first frame of the program
    LONGEST_CALL = 7,  // bytes, without prefixes
    // The registers in DWARF's order.
    DWARF_RSP = 7,
    DWARF_RIP = 16,
    DWARF_REGISTERS = 17,
};

static const int dwarf_order[DWARF_REGISTERS] = {
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
};

static void place_module(struct region *region, const struct module *module, uint64_t offset)
{
    for (size_t i = 0; module && i < module->image.segment_count; i++) {
        const struct segment *segment = &module->image.segments[i];
        if (segment->executable && offset >= (segment->offset & PAGE_MASK) &&
            offset < segment->offset + segment->file_size) {
            region->module = module;
            region->bias = region->start - offset + segment->offset - segment->address;
        }
    }
}

// START-END PERMISSIONS OFFSET DEVICE INODE [PATH]
static void add_region(struct crashed_process *crashed, char *line)
{
    struct region region = {.start = strtoull(line, &line, 16)};
    if (*line != '-')
        return;
    region.end = strtoull(line + 1, &line, 16);
    if (strlen(line) < strlen(" r-xp "))
        return;
    region.is_code = line[3] == 'x';
    uint64_t offset = strtoull(line + strlen(" r-xp "), &line, 16);
    const char *name = line + strcspn(line, "/[");
    region.is_heap = strcmp(name, "[heap]") == 0;
    if (region.is_code && *name == '/')
        place_module(&region, symbols_module(crashed->symbols, name), offset);
    RESERVE(crashed->regions, crashed->region_capacity, crashed->region_count + 1);
    crashed->regions[crashed->region_count++] = region;
}

const struct region *crashed_process_region(const struct crashed_process *crashed, uint64_t address)
{
    for (size_t i = 0; i < crashed->region_count; i++)
        if (address >= crashed->regions[i].start && address < crashed->regions[i].end)
            return &crashed->regions[i];
    return NULL;
}

struct code_place crashed_process_locate(const struct crashed_process *crashed, uint64_t address)
{
    const struct region *region = crashed_process_region(crashed, address);
    return region && region->module
               ? (struct code_place){region->module->path, address - region->bias}
               : (struct code_place){NULL, address};
}

// One pass of libdw up the stack.
struct walk {
    struct crashed_process *crashed;
    Dwarf_Word registers[DWARF_REGISTERS];
    bool resumes; // the instruction pointer is one short of a return address, and so in the call
    bool has_begun;
};

static bool read_stack(const struct crash_dump *dump, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - dump->stack_address;
    if (offset > dump->stack_size || dump->stack_size - offset < sizeof *word)
        return false;
    memcpy(word, dump->stack + offset, sizeof *word);
    return true;
}

static pid_t next_thread(Dwfl *session, void *walk, void **thread)
{
    (void)session;
    bool is_first = !*thread;
    *thread = walk;
    return is_first;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *walk)
{
    (void)session;
    return read_stack(((struct walk *)walk)->crashed->dump, address, word);
}

static bool set_registers(Dwfl_Thread *thread, void *walk)
{
    return dwfl_thread_state_registers(thread, 0, DWARF_REGISTERS,
                                       ((struct walk *)walk)->registers);
}

static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *path, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)crc,
        (void)found;
    return -1;
}

// For the return address of the last frame. Without unwind tables it would be a guess.
static bool is_overrun(const struct crashed_process *crashed, uint64_t address)
{
    const struct region *region = crashed_process_region(crashed, address);
    struct code_place last = crashed->calls[crashed->call_count - 1];
    last.address -= crashed->call_count > 1;
    return !(region && region->is_code) && !symbols_is_run_time(crashed->symbols, last) &&
           symbols_can_unwind(crashed->symbols, last);
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct walk *walk = context;
    struct crashed_process *crashed = walk->crashed;
    Dwarf_Addr address;
    if (crashed->call_count == CRASHED_PROCESS_MAX_CALLS || !dwfl_frame_pc(frame, &address, NULL))
        return DWARF_CB_ABORT;
    struct code_place place =
        crashed_process_locate(crashed, address + (walk->resumes && !walk->has_begun));
    if (!place.path) {
        crashed->ends_overrun = walk->has_begun && !walk->resumes && is_overrun(crashed, address);
        return DWARF_CB_ABORT;
    }
    walk->has_begun = true;
    crashed->calls[crashed->call_count++] = place;
    return DWARF_CB_OK;
}

static void unwind(struct walk *walk)
{
    static const Dwfl_Callbacks files = {.find_debuginfo = find_nothing};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    const struct crashed_process *crashed = walk->crashed;
    Dwfl *session = dwfl_begin(&files);
    if (!session)
        return;
    for (size_t i = 0; i < crashed->region_count; i++) {
        const struct region *region = &crashed->regions[i];
        bool is_known = false;
        for (const struct region *earlier = crashed->regions; earlier < region; earlier++)
            is_known |= earlier->module == region->module;
        if (region->module && !is_known)
            dwfl_report_elf(session, region->module->name, region->module->path, -1, region->bias,
                            true);
    }
    dwfl_report_end(session, NULL, NULL);
    if (dwfl_attach_state(session, NULL, 1, &threads, walk))
        dwfl_getthread_frames(session, 1, take_frame, walk);
    dwfl_end(session);
}

static bool follows_call(struct symbols *symbols, struct code_place place)
{
    ZydisDisassembledInstruction call;
    for (unsigned length = 2; place.path && length <= LONGEST_CALL; length++)
        if (symbols_decode(symbols, (struct code_place){place.path, place.address - length},
                           &call) &&
            call.info.mnemonic == ZYDIS_MNEMONIC_CALL && call.info.length == length)
            return true;
    return false;
}

// For where no table says how to go on: after a call through a wild pointer, in generated code, in
// musl. The nearest word on the stack that could be a return address into the program is taken.
static void unwind_by_guess(struct walk *walk, uint64_t at)
{
    struct crashed_process *crashed = walk->crashed;
    uint64_t word;
    if (at < crashed->dump->stack_address)
        at = crashed->dump->stack_address;
    for (int i = 0; i < SCAN_WORDS && read_stack(crashed->dump, at, &word); i++) {
        struct code_place place = crashed_process_locate(crashed, word);
        at += sizeof word;
        if (follows_call(crashed->symbols, place) &&
            !symbols_is_run_time(crashed->symbols, place)) {
            walk->registers[DWARF_RSP] = at;
            walk->registers[DWARF_RIP] = word - 1;
            walk->resumes = true;
            walk->has_begun = false;
            unwind(walk);
            return;
        }
    }
}

static bool reaches_program(const struct crashed_process *crashed)
{
    for (size_t i = 0; i < crashed->call_count; i++)
        if (!symbols_is_run_time(crashed->symbols, crashed->calls[i]))
            return true;
    return false;
}

// Rust may reach abort through code that has no unwind tables, if it never unwinds.
static bool is_stuck(const struct crashed_process *crashed)
{
    struct code_place last = crashed->calls[crashed->call_count - 1];
    last.address--;
    return crashed->call_count < CRASHED_PROCESS_MAX_CALLS &&
           !symbols_is_run_time(crashed->symbols, last) &&
           !symbols_can_unwind(crashed->symbols, last);
}

// Just past the last return address that is known, or the end of the stack.
static uint64_t last_frame(const struct crashed_process *crashed)
{
    uint64_t at = (uint64_t)crashed->dump->registers[REG_RSP], word;
    for (size_t i = 1; i < crashed->call_count && read_stack(crashed->dump, at, &word);
         at += sizeof word) {
        struct code_place place = crashed_process_locate(crashed, word);
        i += place.path == crashed->calls[i].path && place.address == crashed->calls[i].address;
    }
    return at;
}

void crashed_process_open(struct crashed_process *crashed, const struct crash_dump *dump,
                          struct symbols *symbols)
{
    *crashed = (struct crashed_process){.dump = dump, .symbols = symbols};
    char *maps = format_string("%.*s", (int)dump->maps_size, dump->maps);
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
        add_region(crashed, line);
    free(maps);

    struct walk walk = {.crashed = crashed};
    for (size_t i = 0; i < DWARF_REGISTERS; i++)
        walk.registers[i] = (uint64_t)dump->registers[dwarf_order[i]];
    unwind(&walk);
    if (!crashed->call_count)
        crashed->calls[crashed->call_count++] =
            crashed_process_locate(crashed, walk.registers[DWARF_RIP]);
    if (crashed->call_count < CRASHED_PROCESS_MAX_CALLS && !reaches_program(crashed))
        unwind_by_guess(&walk, walk.registers[DWARF_RSP]);
    for (int i = 0; i < MAX_GUESSES && dump->signal == SIGABRT && is_stuck(crashed); i++)
        unwind_by_guess(&walk, last_frame(crashed));
}

void crashed_process_close(struct crashed_process *crashed)
{
    free(crashed->regions);
}
