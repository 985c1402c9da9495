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
    if (read_side(&record.left) && read_side(&record.right))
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
