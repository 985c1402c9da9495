// Fills the cmp map with whatever has to follow a pointer that may be wild.
#include "instrument/cmplog/shared.h"
#include "runtime/client.h"

#define CMP_MAP ((struct cmp_map *)SHARED->clients.cmplog)

#define LOWEST_MODULE  0x10000UL // the usual vm.mmap_min_addr
#define LOWEST_MAPPING (1UL << 40)
#define USER_SPACE_END (1UL << 47)

// Gives the record's offset, or CMP_MAP_BYTES if there was no room.
static uint32_t append(const void *record, uint32_t size)
{
    uint32_t at = *(volatile uint32_t *)&CMP_MAP->run.end;
    if (at > CMP_MAP_BYTES - size)
        return CMP_MAP_BYTES;
    CMP_MAP->run.end = at + size;
    memcpy(CMP_MAP->records + at, record, size);
    return at;
}

static uint64_t value_of(const struct thread *thread, uint8_t reg, uint64_t otherwise)
{
    return reg == NO_REGISTER ? otherwise : thread->regs.by_number[reg];
}

static void record_vector(union cmp_map_request request, uint32_t turn)
{
    struct {
        _Alignas(16) uint8_t x87[160];
        uint64_t xmm[16][2];
        uint8_t unused[96];
    } area;
    __asm__ volatile("fxsave64 %0" : "=m"(area));
    const uint64_t *halves = area.xmm[request.left];
    struct value_record record = {request.site, turn, halves[0], halves[1]};
    append(&record, sizeof record);
}

// A program may make all its allocations in one wrapper, so the last turn adds up all later ones.
static void record_size(const struct thread *thread, union cmp_map_request request, uint32_t turn)
{
    uint64_t size;
    if (__builtin_mul_overflow(value_of(thread, request.left, 1),
                               value_of(thread, request.right, 1), &size))
        size = UINT64_MAX;
    struct value_record record = {request.site, turn, size, 0};
    uint32_t at = *(volatile uint32_t *)&CMP_MAP->latest[request.site];
    if (turn < OPERANDS_PER_SITE) {
        CMP_MAP->latest[request.site] = append(&record, sizeof record);
    } else if (at <= CMP_MAP_BYTES - sizeof record) {
        struct value_record *last = (struct value_record *)(CMP_MAP->records + at);
        if (__builtin_add_overflow(last->left, size, &last->left))
            last->left = UINT64_MAX;
    }
}

// Spares most numbers that are no pointers the cost of a fault.
static bool may_be_pointer(uint64_t value)
{
    return range_holds((struct range){LOWEST_MODULE, RUNTIME_IMAGE}, value) ||
           range_holds((struct range){LOWEST_MAPPING, USER_SPACE_END}, value);
}

// Page by page, since a copy that faults need not have got as far as it could.
static bool read_side(struct cmp_map_side *side)
{
    uint64_t first = smaller(sizeof side->bytes, PAGE_BYTES - side->address % PAGE_BYTES);
    uint64_t rest = sizeof side->bytes - first;
    if (copy_in(side->bytes, side->address, first))
        return false;
    bool whole = !rest || !copy_in(side->bytes + first, side->address + first, rest);
    side->readable = whole ? sizeof side->bytes : first;
    return true;
}

static uint32_t character_size(enum cmp_map_action action)
{
    return action == RECORD_WIDE_BYTES || action == RECORD_WIDE_STRING ? sizeof(uint32_t) : 1;
}

// Whether the comparison gets past the bytes that have been read.
static bool goes_on(const struct bytes_record *record, enum cmp_map_action action)
{
    const struct cmp_map_side *left = &record->left, *right = &record->right;
    uint32_t step = character_size(action);
    bool ends_at_nul = action != RECORD_BYTES && action != RECORD_WIDE_BYTES;
    if (smaller(left->readable, right->readable) < OPERAND_MAX_BYTES ||
        smaller(left->length, right->length) <= OPERAND_MAX_BYTES / step)
        return false;
    for (uint32_t at = 0; at < OPERAND_MAX_BYTES; at += step) {
        uint8_t bits = 0;
        for (uint32_t i = at; i < at + step; i++) {
            if (left->bytes[i] != right->bytes[i])
                return false;
            bits |= left->bytes[i];
        }
        if (ends_at_nul && !bits)
            return false;
    }
    return true;
}

static bool read_on(struct cmp_map_side *side, enum cmp_map_action action)
{
    side->address += OPERAND_MAX_BYTES;
    side->length -= OPERAND_MAX_BYTES / character_size(action);
    return read_side(side);
}

static void skip_equal_parts(struct bytes_record *record, enum cmp_map_action action)
{
    while (record->skipped < MAX_SKIPPED_BYTES && goes_on(record, action)) {
        struct bytes_record next = *record;
        next.skipped += OPERAND_MAX_BYTES;
        if (!read_on(&next.left, action) || !read_on(&next.right, action))
            return;
        *record = next;
    }
}

static void record_bytes(const struct thread *thread, union cmp_map_request request, uint32_t turn)
{
    uint64_t left = value_of(thread, request.left, 0), right = value_of(thread, request.right, 0);
    if (request.action == RECORD_STRING_OBJECT && copy_in(&left, left, sizeof left))
        return;
    if (!may_be_pointer(left) || !may_be_pointer(right))
        return;
    struct bytes_record record = {
        .site = request.site,
        .turn = turn,
        .left = {left, .length = value_of(thread, request.left_length, UINT64_MAX)},
        .right = {right, .length = value_of(thread, request.right_length, UINT64_MAX)},
    };
    if (!read_side(&record.left) || !read_side(&record.right))
        return;
    skip_equal_parts(&record, request.action);
    append(&record, sizeof record);
}

static void serve(struct thread *thread)
{
    union cmp_map_request request = {.word = thread->target};
    if (CMP_MAP->muted[request.site])
        return;
    uint32_t turn = CMP_MAP->turns[request.site];
    if (turn < OPERANDS_PER_SITE)
        CMP_MAP->turns[request.site] = (uint8_t)(turn + 1);

    if (request.action == RECORD_SIZE) {
        record_size(thread, request, turn);
    } else if (request.action == RECORD_VALUE) {
        struct value_record record = {request.site, turn, value_of(thread, request.left, 0), 0};
        append(&record, sizeof record);
    } else if (request.action == RECORD_VECTOR) {
        record_vector(request, turn);
    } else {
        record_bytes(thread, request, turn);
    }
}

static void begin_run(struct thread *thread)
{
    (void)thread;
    CMP_MAP->turns_to_skip = CMP_MAP->skipped_turns;
    memcpy(CMP_MAP->turns, CMP_MAP->muted, smaller(CMP_MAP->site_count, MAX_SITES));
}

static void end_run(uint32_t index, bool *is_full)
{
    CMP_MAP->runs[index] = CMP_MAP->run;
    CMP_MAP->run.start = CMP_MAP->run.end;
    *is_full |= CMP_MAP->run.end > CMP_MAP_BYTES - RUN_CMP_MAP_BYTES;
}

const struct runtime_client cmplog_runtime = {
    .serve = serve, .begin_run = begin_run, .end_run = end_run};
