#include "instrument/heapcheck/stripped.h"

#include <gelf.h>

#include "instrument/heapcheck/traits.h"
#include "translate/instruction.h"

enum {
    NO_ACTION = ACTION_ACCESS,
};

struct search {
    struct traits traits;
    uint64_t first, last; // of the functions of glibc's allocator, which are one object file
    routine_visitor *visit;
    void *context;
};

static bool has(unsigned traits, unsigned wanted)
{
    return (traits & wanted) == wanted;
}

// Whether the function calls one with these traits, by way of exactly `between` others.
static bool calls(const struct traits *traits, uint32_t caller, unsigned wanted, unsigned between)
{
    const struct traited_function *function = &traits->functions[caller];
    for (uint32_t i = 0; i < function->block_count; i++) {
        uint32_t callee = traits_callee(traits, function->first_block + i);
        if (callee != NO_FUNCTION && (between ? calls(traits, callee, wanted, between - 1)
                                              : has(traits->functions[callee].traits, wanted)))
            return true;
    }
    return false;
}

// glibc. Its inner functions take an arena, and only the allocator's own can call them.

// Whether it calls the inner function that takes an arena, an alignment and a size.
static bool calls_aligner(const struct traits *traits, uint32_t caller)
{
    const struct traited_function *function = &traits->functions[caller];
    for (uint32_t i = 0; i < function->block_count; i++) {
        uint32_t callee = traits_callee(traits, function->first_block + i);
        if (callee != NO_FUNCTION &&
            !(traits->functions[callee].traits & (CHECKS_OLD_SIZE | CHECKS_OLD_POINTER)) &&
            calls(traits, callee, CHECKS_BINS, 0) && traits_follow(traits, callee).arguments == 3)
            return true;
    }
    return false;
}

static uint8_t role_in_glibc(const struct search *search, uint32_t index)
{
    const struct traits *traits = &search->traits;
    const struct traited_function *function = &traits->functions[index];
    if (function->address < search->first || function->address > search->last)
        return NO_ACTION;
    struct entry_ways entry = traits_follow(traits, index);
    if (function->traits & CHECKS_OLD_POINTER)
        return entry.arguments == 2 ? ACTION_REALLOC : NO_ACTION;
    if (calls_aligner(traits, index))
        return entry.arguments == 2 && (function->traits & REJECTS_ARGUMENT) ? ACTION_MEMALIGN
                                                                             : NO_ACTION;
    bool allocates = calls(traits, index, CHECKS_BINS, 0);
    if (entry.arguments == 2 && (entry.traits & MULTIPLIES))
        return allocates || calls(traits, index, CHECKS_BINS, 1) ? ACTION_CALLOC : NO_ACTION;
    if (entry.arguments != 1)
        return NO_ACTION;
    if (!(entry.traits & READS_CHUNK_SIZE))
        return allocates ? ACTION_MALLOC : NO_ACTION;
    if ((function->traits & CHECKS_FREED_CHUNK) || calls(traits, index, CHECKS_FREED_CHUNK, 0))
        return ACTION_FREE;
    if (allocates)
        return ACTION_MALLOC;
    return (entry.traits & MASKS_CHUNK_FLAGS) && !calls(traits, index, CHECKS_FREED_CHUNK, 1)
               ? ACTION_USABLE_SIZE
               : NO_ACTION;
}

static bool find_glibc(struct search *search)
{
    const struct traits *traits = &search->traits;
    unsigned all = 0, own = CHECKS_BINS | CHECKS_FREED_CHUNK | CHECKS_OLD_POINTER;
    for (uint32_t i = 0; i < traits->count; i++) {
        const struct traited_function *function = &traits->functions[i];
        all |= function->traits;
        if (!(function->traits & own) &&
            !(search->first && (function->traits & DESCRIBES_ARENAS)) &&
            !calls(traits, i, CHECKS_BINS, 0))
            continue;
        search->first = search->first ? search->first : function->address;
        search->last = function->address;
    }
    return has(all, own);
}

// musl, from 1.2.1. Whatever takes a block finds its slot from the header, and halts if it cannot.

// By itself, or by a helper where musl is built for size.
static bool finds_slot(const struct traits *traits, uint32_t index)
{
    unsigned wanted = READS_SLOT_OFFSET | HALTS;
    return has(traits->functions[index].traits, wanted) || calls(traits, index, wanted, 0);
}

// Whether it asks if a block is known to be all zeros, which is all that the slot is found for.
static bool calls_zero_test(const struct traits *traits, uint32_t caller)
{
    const struct traited_function *function = &traits->functions[caller];
    for (uint32_t i = 0; i < function->block_count; i++) {
        uint32_t callee = traits_callee(traits, function->first_block + i);
        if (callee != NO_FUNCTION && finds_slot(traits, callee) &&
            !(traits->functions[callee].traits &
              (VOIDS_SLOT | READS_SLACK | LIMITS_SIZE | REJECTS_ARGUMENT)) &&
            !calls(traits, callee, VOIDS_SLOT, 0) && !calls(traits, callee, LIMITS_SIZE, 0))
            return true;
    }
    return false;
}

static uint8_t role_in_musl(const struct search *search, uint32_t index)
{
    const struct traits *traits = &search->traits;
    unsigned own = traits->functions[index].traits, allocates = LIMITS_SIZE | MAPS_LARGE;
    if (has(own, allocates))
        return calls(traits, index, REMAPS, 0) ? ACTION_REALLOC : ACTION_MALLOC;
    if ((own & MULTIPLIES) && !(own & HALTS) && traits_follow(traits, index).arguments == 2)
        return calls(traits, index, allocates, 0) && calls_zero_test(traits, index) ? ACTION_CALLOC
                                                                                    : NO_ACTION;
    if (!(own & HALTS) || !finds_slot(traits, index))
        return NO_ACTION;
    unsigned arguments = traits_follow(traits, index).arguments;
    if (arguments == 2 && (own & REJECTS_ARGUMENT) && calls(traits, index, allocates, 0))
        return ACTION_MEMALIGN;
    if (arguments != 1)
        return NO_ACTION;
    return own & VOIDS_SLOT ? ACTION_FREE : own & READS_SLACK ? ACTION_USABLE_SIZE : NO_ACTION;
}

// A program that never frees gets only this of musl's: it moves the break, or else maps.
static bool visit_simple_malloc(const struct search *search)
{
    const struct traits *traits = &search->traits;
    uint32_t found = NO_FUNCTION;
    for (uint32_t i = 0; i < traits->count; i++) {
        if (has(traits->functions[i].traits, READS_SLOT_OFFSET | HALTS))
            return false;
        if (has(traits->functions[i].traits,
                NAMES_BRK | ENTERS_KERNEL | MAPS_ANONYMOUSLY | WEIGHS_WASTE) &&
            traits_follow(traits, i).arguments == 1)
            found = i;
    }
    if (found == NO_FUNCTION)
        return false;
    search->visit(search->context, traits->functions[found].address,
                  (union heap_query){.action = ACTION_MALLOC});
    return true;
}

typedef uint8_t role_finder(const struct search *search, uint32_t index);

static bool visit_allocator(const struct search *search, role_finder *role_of, uint8_t flags)
{
    bool has_malloc = false, has_free = false;
    for (uint32_t i = 0; i < search->traits.count; i++) {
        uint8_t role = role_of(search, i);
        has_malloc |= role == ACTION_MALLOC;
        has_free |= role == ACTION_FREE;
    }
    for (uint32_t i = 0; has_malloc && has_free && i < search->traits.count; i++) {
        union heap_query query = {.action = role_of(search, i), .flags = flags};
        if (query.action != NO_ACTION)
            search->visit(search->context, search->traits.functions[i].address, query);
    }
    return has_malloc && has_free;
}

// String routines. glibc's are indirect functions, which a static program resolves as it starts.

static void visit_variant(const struct search *search, uint64_t address)
{
    uint32_t index = traits_function_at(&search->traits, address);
    struct entry_ways entry =
        index == NO_FUNCTION ? (struct entry_ways){0} : traits_follow(&search->traits, index);
    union heap_query query = {.size = (uint8_t)entry.arguments, .element = 1};
    if (entry.arguments && (entry.traits & (COMPARES_VECTORS | COMPARES_WORDS)))
        query.action = ACTION_SCAN;
    else if (entry.arguments == 3 && (entry.traits & LOADS_SOURCE))
        query.action = ACTION_MEMCPY;
    if (query.action != NO_ACTION)
        search->visit(search->context, address, query);
}

// A resolver takes the address of each variant, and ends in a return.
static void visit_variants(const struct search *search, uint64_t resolver)
{
    const struct cfg *cfg = &search->traits.cfg;
    uint32_t index = traits_function_at(&search->traits, resolver);
    const struct segment *home = image_segment_at(cfg->image, resolver);
    if (index == NO_FUNCTION || !home)
        return;
    const struct traited_function *function = &search->traits.functions[index];
    uint64_t last = cfg->blocks[function->first_block + function->block_count - 1].last, variant;
    struct instruction instruction;
    for (uint64_t at = resolver; at < last && at - home->address < home->file_size;
         at = instruction.next) {
        uint64_t offset = at - home->address;
        instruction_decode(&instruction, at, home->bytes + offset, home->file_size - offset);
        if (instruction.flow == FLOW_ON && instruction.decoded.mnemonic == ZYDIS_MNEMONIC_LEA &&
            instruction_names_address(&instruction, &variant))
            visit_variant(search, variant);
    }
}

// Whatever compares vectors may read past the end, whether or not it is known for more than that.
static void visit_strings(const struct search *search)
{
    const struct traits *traits = &search->traits;
    for (uint32_t i = 0; i < traits->count; i++)
        if (traits->functions[i].traits & COMPARES_VECTORS)
            search->visit(search->context, traits->functions[i].address,
                          (union heap_query){.action = ACTION_MARK_CALL, .flags = CALLEE_VOUCHED});
    Elf *elf = traits->cfg.image->elf;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool relocates = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA;
        Elf_Data *relocations = relocates ? elf_getdata(section, NULL) : NULL;
        GElf_Rela relocation;
        for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++)
            if (GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE)
                visit_variants(search, (uint64_t)relocation.r_addend);
    }
}

enum stripped_libc stripped_find_routines(const struct image *image, routine_visitor *visit,
                                          void *context)
{
    struct search search = {.visit = visit, .context = context};
    if (!traits_open(&search.traits, image))
        return LIBC_UNKNOWN;
    // glibc has ways to allocate that are not recognised, and those blocks go back to its own free.
    enum stripped_libc libc = LIBC_UNKNOWN;
    if (find_glibc(&search))
        libc = visit_allocator(&search, role_in_glibc, QUERY_FOREIGN) ? LIBC_GLIBC : LIBC_UNKNOWN;
    else if (visit_allocator(&search, role_in_musl, 0) || visit_simple_malloc(&search))
        libc = LIBC_MUSL;
    visit_strings(&search);
    traits_close(&search.traits);
    return libc;
}
