#include "model/startup.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "base/memory.h"

enum {
    // Instructions that are searched, from the start of a function.
    SHORT_SEARCH = 64,
    LONG_SEARCH = 256,
};

// Reads straight on through the code.
struct cursor {
    const struct image *image;
    uint64_t next;
    unsigned left;
    ZydisDisassembledInstruction at;
};

static bool is_code(const struct image *image, uint64_t address)
{
    const struct segment *segment = image_segment_at(image, address);
    return address && segment && segment->executable;
}

static bool advance(struct cursor *cursor)
{
    if (!cursor->left-- || !is_code(cursor->image, cursor->next))
        return false;
    const struct segment *code = image_segment_at(cursor->image, cursor->next);
    uint64_t offset = cursor->next - code->address;
    if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, cursor->next,
                                            code->bytes + offset, code->file_size - offset,
                                            &cursor->at)))
        return false;
    cursor->next += cursor->at.info.length;
    return cursor->at.info.mnemonic != ZYDIS_MNEMONIC_RET;
}

static uint64_t address_in(const ZydisDisassembledInstruction *at, size_t operand)
{
    uint64_t address;
    return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&at->info, &at->operands[operand],
                                                 at->runtime_address, &address))
               ? address
               : 0;
}

// Of a direct call; or 0.
static uint64_t callee_of(const ZydisDisassembledInstruction *at)
{
    bool is_direct = at->info.mnemonic == ZYDIS_MNEMONIC_CALL &&
                     at->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    return is_direct ? address_in(at, 0) : 0;
}

// The constant that it puts in a register, or the fixed address that it loads one from; or 0.
static uint64_t source_of(const ZydisDisassembledInstruction *at)
{
    bool moves = at->info.mnemonic == ZYDIS_MNEMONIC_MOV || at->info.mnemonic == ZYDIS_MNEMONIC_LEA;
    if (!moves || at->operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return 0;
    return at->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? at->operands[1].imm.value.u
                                                                : address_in(at, 1);
}

// The function whose address it puts in this register; or 0.
static uint64_t function_put_in(const struct cursor *cursor, ZydisRegister wanted)
{
    uint64_t source = source_of(&cursor->at);
    return is_code(cursor->image, source) &&
                   ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
                                                    cursor->at.operands[0].reg.value) == wanted
               ? source
               : 0;
}

// musl's entry point leaves the work to a function that it calls.
uint64_t startup_main(const struct image *image)
{
    uint64_t main = image_function(image, "main");
    for (struct cursor cursor = {image, image->entry, .left = SHORT_SEARCH};
         !main && advance(&cursor);) {
        main = function_put_in(&cursor, ZYDIS_REGISTER_RDI);
        if (callee_of(&cursor.at))
            cursor.next = callee_of(&cursor.at);
    }
    return main;
}

struct fuzz_target startup_named_target(const struct image *image)
{
    return (struct fuzz_target){image_function(image, FUZZ_TARGET_FUNCTION),
                                image_function(image, FUZZ_INITIALIZE_FUNCTION)};
}

// libFuzzer has weak references to the functions that a harness may leave out. One that is left out
// has a slot in the global offset table, which keeps its name in a stripped program.
struct weak_slots {
    uint64_t initialize, mutator, cross_over;
};

static void note_slot(void *context, struct got_slot slot)
{
    struct weak_slots *slots = context;
    if (strcmp(slot.name, FUZZ_INITIALIZE_FUNCTION) == 0 && !slot.definition)
        slots->initialize = slot.address;
    else if (strcmp(slot.name, FUZZ_MUTATOR_FUNCTION) == 0)
        slots->mutator = slot.address;
    else if (strcmp(slot.name, FUZZ_CROSS_OVER_FUNCTION) == 0)
        slots->cross_over = slot.address;
}

// The constructor of fuzzer::ExternalFunctions takes those three first, and in that order. Gives
// what it takes for the first; or 0 for any other function.
static uint64_t first_external(const struct image *image, uint64_t function,
                               struct weak_slots slots)
{
    uint64_t sources[3] = {0};
    size_t count = 0;
    for (struct cursor cursor = {image, function, .left = SHORT_SEARCH};
         count < COUNT_OF(sources) && advance(&cursor);)
        if ((sources[count] = source_of(&cursor.at)))
            count++;
    bool fits = count == COUNT_OF(sources) &&
                (sources[1] == slots.mutator || sources[2] == slots.cross_over);
    return fits ? sources[0] : 0;
}

// fuzzer::FuzzerDriver calls that constructor early on. False if it stays unknown whether there is
// an LLVMFuzzerInitialize.
static bool find_initialize(const struct image *image, uint64_t driver, uint64_t *initialize)
{
    struct weak_slots slots = {0};
    image_got_slots(image, note_slot, &slots);
    uint64_t first = 0;
    for (struct cursor cursor = {image, driver, .left = LONG_SEARCH}; !first && advance(&cursor);)
        first = first_external(image, callee_of(&cursor.at), slots);
    *initialize = is_code(image, first) ? first : 0;
    return first && (*initialize || first == slots.initialize);
}

// Its main is `return FuzzerDriver(&argc, &argv, LLVMFuzzerTestOneInput)`.
struct fuzz_target startup_libfuzzer_target(const struct image *image)
{
    struct fuzz_target target = {0};
    uint64_t driver = 0;
    for (struct cursor cursor = {image, startup_main(image), .left = SHORT_SEARCH};
         !driver && advance(&cursor);) {
        driver = callee_of(&cursor.at);
        if (!target.test_one_input)
            target.test_one_input = function_put_in(&cursor, ZYDIS_REGISTER_RDX);
    }
    if (driver && driver == image_function(image, "_ZN6fuzzer12FuzzerDriverEPiPPPcPFiPKhmE") &&
        image_function(image, FUZZ_TARGET_FUNCTION))
        return startup_named_target(image);
    return target.test_one_input && find_initialize(image, driver, &target.initialize)
               ? target
               : (struct fuzz_target){0};
}
