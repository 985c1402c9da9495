// Which bits of memory are undefined. They are followed in the heap, in the running thread's stack
// and in the data of near modules. What is stored anywhere else becomes defined.
#include "instrument/definedness/runtime_tracker.h"

// In bytes.
enum {
    // Of a new block. Fuzzed lengths ask for vast ones all the time, and marks cost page faults.
    MAX_NEW_HEAP = 256 << 10,
    MAX_EXTRA_MARKS = 128 << 20, // beyond that, for all blocks together, except in a campaign
    MAX_STACK = 8 << 20,
};

#define EACH_BYTE(mark) (UINT64_MAX / UINT8_MAX * (mark))

static uint8_t *mark_of(uint64_t address)
{
    return (uint8_t *)(MARKS_BASE + (uint32_t)address);
}

// Up to eight marks.
static uint64_t marks_at(uint64_t address, uint64_t size)
{
    return *(const uint64_t *)mark_of(address) & bits_of((unsigned)smaller(size, WORD_BYTES));
}

static void fill(uint64_t address, uint64_t size, enum byte_mark mark)
{
    memset(mark_of(address), (int)mark, smaller(size, MARKS_END - (uint64_t)mark_of(address)));
}

static struct copy *copy_of(uint64_t address)
{
    return &TRACKER->copies[address / WORD_BYTES % COPIES];
}

// Never 0, which is the tag of an unused entry.
static uint32_t tag_of(uint64_t address)
{
    return (uint32_t)(address / WORD_BYTES / COPIES) + 1;
}

// An instruction of the function whose frame holds the address, or 0 if none does.
static uint32_t frame_owner(struct guest_stop now, uint64_t address)
{
    uint64_t stack = now.thread->regs.rsp;
    if (address - (stack - STACK_RED_ZONE - WORD_BYTES) > MAX_STACK || CHECKER->switches_stacks)
        return 0;
    const struct call_record *record = innermost_call(now.thread);
    uint32_t place = now.place;
    for (int i = 0; i < MAX_RECORDS && record->stack; i++, record = call_record_step(record, -1)) {
        if (record->stack <= stack)
            continue;
        // The frames of a handler on a stack of its own are not next to those that it interrupts.
        if (record->stack - stack > MAX_STACK)
            return 0;
        if (address < record->stack)
            return place;
        stack = record->stack;
        place = record->return_address - (record->return_address != 0);
    }
    return 0;
}

static bool is_followed(struct guest_stop now, uint64_t address)
{
    return in_arena(address) || address < RUNTIME_IMAGE || frame_owner(now, address);
}

// How many of these bytes can have marks.
static uint64_t marked_part(uint64_t address, uint64_t size)
{
    if (in_arena(address))
        return smaller(size, larger(address + MAX_NEW_HEAP, TRACKER->end_of_marks) - address);
    return smaller(size, address < RUNTIME_IMAGE ? RUNTIME_IMAGE - address : MAX_STACK);
}

// A mark that is another address's, or that we cannot account for, is cleared.
bool marks_load(struct guest_stop now, uint64_t address, unsigned size, struct undefined *bits)
{
    bool is_global = address < RUNTIME_IMAGE, any = false;
    uint32_t owner = 0;
    for (unsigned i = 0; i < size; i++) {
        if (i % WORD_BYTES == 0 && !marks_at(address + i, size - i)) {
            i += WORD_BYTES - 1;
            continue;
        }
        uint64_t at = address + i;
        uint8_t *mark = mark_of(at);
        if (*mark && !owner && !is_global && !in_arena(at))
            owner = frame_owner(now, at);
        uint32_t origin = 0;
        if (*mark == MARK_NEW_HEAP && in_arena(at))
            origin = ORIGIN_IN_HEAP | (uint32_t)(at - ARENA_BASE);
        else if (*mark == MARK_NEW_STACK)
            origin = owner;
        else if (*mark == MARK_COPY && copy_of(at)->tag == tag_of(at) &&
                 (owner || is_global || in_arena(at)))
            origin = copy_of(at)->origin;
        if (origin)
            bits->bytes[i] = *mark == MARK_COPY ? copy_of(at)->bits[at % WORD_BYTES] : UINT8_MAX;
        if (!bits->bytes[i]) {
            *mark = MARK_DEFINED;
        } else if (!any) {
            any = true;
            bits->origin = (struct undefined_origin){origin, (uint32_t)address};
        }
    }
    return any;
}

void marks_store(struct guest_stop now, uint64_t address, unsigned size,
                 const struct undefined *bits)
{
    if (!is_followed(now, address))
        return marks_define(address, size);
    for (unsigned i = 0; i < size; i++) {
        uint64_t at = address + i;
        *mark_of(at) = bits->bytes[i] ? MARK_COPY : MARK_DEFINED;
        if (!bits->bytes[i])
            continue;
        struct copy *copy = copy_of(at);
        if (copy->tag != tag_of(at))
            *copy = (struct copy){.tag = tag_of(at)};
        copy->origin = bits->origin.place;
        copy->bits[at % WORD_BYTES] = bits->bytes[i];
    }
    if (in_arena(address))
        TRACKER->end_of_marks = larger(TRACKER->end_of_marks, address + size);
}

// Marks are read first, so that their pages stay clean.
void marks_define(uint64_t address, uint64_t size)
{
    size = marked_part(address, size);
    uint64_t i = 0;
    for (; i + WORD_BYTES <= size; i += WORD_BYTES)
        if (marks_at(address + i, WORD_BYTES))
            *(uint64_t *)mark_of(address + i) = 0;
    for (; i < size; i++)
        if (*mark_of(address + i))
            *mark_of(address + i) = MARK_DEFINED;
}

void marks_copy(struct guest_stop now, uint64_t to, uint64_t from, uint64_t size, bool keeps_new)
{
    uint64_t marked = is_followed(now, from) ? marked_part(from, size) : 0, done = 0;
    for (uint64_t i = 0; i < marked; i += WORD_BYTES) {
        unsigned count = (unsigned)smaller(marked - i, WORD_BYTES);
        uint64_t marks = marks_at(from + i, count);
        if (!marks)
            continue;
        marks_define(to + done, i - done);
        done = i + count;
        if (keeps_new && marks == EACH_BYTE(MARK_NEW_HEAP))
            continue;
        struct undefined bits;
        bits.words[0] = 0;
        if (marks_load(now, from + i, count, &bits))
            marks_store(now, to + i, count, &bits);
        else
            done = i;
    }
    marks_define(to + done, size - done);
}

void marks_add_block(uint64_t address, uint64_t size)
{
    uint64_t spare = SHARED->setup.favours_speed ? 0 : MAX_EXTRA_MARKS - TRACKER->extra_marks;
    uint64_t new = smaller(size, MAX_NEW_HEAP + spare);
    fill(address, new, MARK_NEW_HEAP);
    if (address + new < TRACKER->end_of_marks)
        marks_define(address + new, size - new);
    if (new > MAX_NEW_HEAP) {
        TRACKER->extra_marks += new - MAX_NEW_HEAP;
        TRACKER->end_of_marks = larger(TRACKER->end_of_marks, address + new);
    }
}

void marks_grow_stack(uint64_t rsp, uint64_t size)
{
    if (size <= MAX_STACK)
        fill(rsp - STACK_RED_ZONE - size, size, MARK_NEW_STACK);
}

void marks_check(struct guest_stop now, uint64_t address, uint64_t size, enum undefined_use use)
{
    size = marked_part(address, size);
    for (uint64_t i = 0; i < size; i += WORD_BYTES) {
        struct undefined bits;
        bits.words[0] = 0;
        if (marks_at(address + i, size - i) &&
            marks_load(now, address + i, (unsigned)smaller(size - i, WORD_BYTES), &bits))
            return use_report(now, use, bits.origin);
    }
}
