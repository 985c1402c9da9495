// Fast string routines read whole vectors, past both ends of what they were given. So they are
// checked at their entry, for the bytes that a plain loop would touch, and their own reads are not.
#include "instrument/heapcheck/runtime_checker.h"

#define NO_LIMIT UINT64_MAX

// The character with this index.
static uint64_t character(struct scene scene, uint64_t text, uint64_t index)
{
    return heap_read(scene, text, text + index * scene.query.element);
}

static void check_characters(struct scene scene, uint64_t text, uint64_t count, bool writes)
{
    uint64_t bytes;
    if (__builtin_mul_overflow(count, scene.query.element, &bytes))
        bytes = NO_LIMIT;
    heap_check_range(scene, text, bytes, writes);
}

// Reads up to the first of two characters, and gives its index.
static uint64_t scan(struct scene scene, uint64_t text, uint64_t limit, uint64_t one,
                     uint64_t other)
{
    uint64_t index = 0;
    for (; index < limit; index++) {
        uint64_t c = character(scene, text, index);
        if (c == one || c == other)
            break;
    }
    return index;
}

static uint64_t length_of(struct scene scene, uint64_t text, uint64_t limit)
{
    return scan(scene, text, limit, 0, 0);
}

static uint64_t folded(uint64_t c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

// Even memcmp stops at the first difference.
static void compare(struct scene scene, uint64_t left, uint64_t right, uint64_t limit)
{
    for (uint64_t i = 0; i < limit; i++) {
        uint64_t a = character(scene, left, i), b = character(scene, right, i);
        bool same = scene.query.deed == DEED_STRCASECMP ? folded(a) == folded(b) : a == b;
        if (!same || (!a && scene.query.deed != DEED_MEMCMP))
            return;
    }
}

static void span(struct scene scene, uint64_t text, uint64_t set)
{
    bool goes_on[256];
    memset(goes_on, scene.query.deed == DEED_STRCSPN, sizeof goes_on);
    for (uint64_t i = 0, c; (c = character(scene, set, i)); i++)
        goes_on[c] = scene.query.deed == DEED_STRSPN;
    goes_on[0] = false;
    for (uint64_t i = 0; goes_on[character(scene, text, i)];)
        i++;
}

static void search(struct scene scene, uint64_t text, uint64_t part)
{
    uint64_t length = length_of(scene, part, NO_LIMIT);
    for (uint64_t start = 0, matched = 0; matched < length;) {
        uint64_t c = character(scene, text, start + matched);
        if (!c)
            return;
        bool matches = c == character(scene, part, matched);
        matched = matches ? matched + 1 : 0;
        start += !matches;
    }
}

static void scan_backwards(struct scene scene, uint64_t text, uint64_t count, uint64_t wanted)
{
    while (count && character(scene, text + count - 1, 0) != wanted)
        count--;
}

// strncpy fills all of its room, and strncat always adds a terminator.
static void copy_string(struct scene scene, uint64_t to, uint64_t from, uint64_t limit)
{
    uint64_t count = length_of(scene, from, limit) + 1;
    if (scene.query.deed == DEED_STRCAT)
        to += length_of(scene, to, NO_LIMIT) * scene.query.element;
    else if (scene.query.flags & QUERY_BOUNDED)
        count = limit;
    check_characters(scene, to, count, true);
}

static void check_routine(struct scene scene, uint64_t first, uint64_t second, uint64_t third)
{
    bool bounded = scene.query.flags & QUERY_BOUNDED;
    uint64_t limit = bounded ? third : NO_LIMIT;
    uint64_t wanted = scene.query.element == 1 ? (uint8_t)second : (uint32_t)second;
    switch (scene.query.deed) {
    case DEED_MEMCPY:
        check_characters(scene, second, third, false);
        check_characters(scene, first, third, true);
        break;
    case DEED_MEMSET:
        check_characters(scene, first, third, true);
        break;
    case DEED_MEMCHR:
        scan(scene, first, limit, wanted, wanted);
        break;
    case DEED_MEMRCHR:
        scan_backwards(scene, first, third, wanted);
        break;
    case DEED_STRLEN:
        length_of(scene, first, bounded ? second : NO_LIMIT);
        break;
    case DEED_STRCHR:
        scan(scene, first, NO_LIMIT, wanted, 0);
        break;
    case DEED_STRCPY:
    case DEED_STRCAT:
        copy_string(scene, first, second, limit);
        break;
    case DEED_STRSPN:
    case DEED_STRCSPN:
        span(scene, first, second);
        break;
    case DEED_STRSTR:
        search(scene, first, second);
        break;
    default:
        compare(scene, first, second, limit);
    }
}

void heap_check_strings(struct scene scene)
{
    const struct registers *regs = &scene.thread->regs;
    struct call_record *call = scene.thread->calls;
    // One routine may run on into another, with arguments that mean something else.
    if (!call->vouched && (in_arena(regs->rdi) || in_arena(regs->rsi)))
        check_routine(scene, regs->rdi, regs->rsi, regs->rdx);
    call->vouched = true;
}
