// Fast string routines read whole vectors, past both ends of what they were given. So they are
// checked at their entry, for the bytes that a plain loop would touch, and their own reads are not.
#include "instrument/heapcheck/runtime_checker.h"
#include "runtime/client.h"

#define NO_LIMIT       UINT64_MAX
#define LOWEST_POINTER (1 << 16)

// The character with this index.
static uint64_t character(struct heap_event event, uint64_t text, uint64_t index)
{
    return heap_read(event, text, text + index * event.query.element);
}

static void check_characters(struct heap_event event, uint64_t text, uint64_t count, bool writes)
{
    uint64_t bytes;
    if (__builtin_mul_overflow(count, event.query.element, &bytes))
        bytes = NO_LIMIT;
    heap_check_range(event, text, bytes, writes);
}

// The heap's shadow is tested for each character. Other bounds are looked up once, afterwards.
static void check_read(struct heap_event event, uint64_t text, uint64_t count)
{
    if (!in_arena(text))
        check_characters(event, text, count, false);
    NOTIFY_CLIENTS(examined, event.thread, event.query.place, text, count * event.query.element);
}

static void check_apart(struct heap_event event, struct range to, struct range from)
{
    if (ranges_overlap(to, from) && !(event.query.flags & QUERY_FOREIGN))
        heap_note(event, &(struct misuse){HEAP_OVERLAP, to, true, .object = from});
}

// Reads up to the first of two characters, and gives its index.
static uint64_t scan(struct heap_event event, uint64_t text, uint64_t limit, uint64_t one,
                     uint64_t other)
{
    uint64_t index = 0;
    for (; index < limit; index++) {
        uint64_t c = character(event, text, index);
        if (c == one || c == other)
            break;
    }
    check_read(event, text, smaller(index + 1, limit));
    return index;
}

static uint64_t length_of(struct heap_event event, uint64_t text, uint64_t limit)
{
    return scan(event, text, limit, 0, 0);
}

static uint64_t folded(uint64_t c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

// Even memcmp stops at the first difference.
static void compare(struct heap_event event, uint64_t left, uint64_t right, uint64_t limit)
{
    uint64_t count = 0;
    for (bool goes_on = true; goes_on && count < limit; count++) {
        uint64_t a = character(event, left, count), b = character(event, right, count);
        bool same = event.query.action == ACTION_STRCASECMP ? folded(a) == folded(b) : a == b;
        goes_on = same && (a || event.query.action == ACTION_MEMCMP);
    }
    check_read(event, left, count);
    check_read(event, right, count);
}

static void span(struct heap_event event, uint64_t text, uint64_t set)
{
    bool goes_on[256];
    memset(goes_on, event.query.action == ACTION_STRCSPN, sizeof goes_on);
    for (uint64_t i = 0, c; (c = character(event, set, i)); i++)
        goes_on[c] = event.query.action == ACTION_STRSPN;
    goes_on[0] = false;
    uint64_t count = 0;
    while (goes_on[character(event, text, count++)]) {
    }
    check_read(event, text, count);
}

static void search(struct heap_event event, uint64_t text, uint64_t part)
{
    uint64_t length = length_of(event, part, NO_LIMIT);
    uint64_t start = 0, matched = 0;
    while (matched < length) {
        uint64_t c = character(event, text, start + matched);
        if (!c)
            break;
        bool matches = c == character(event, part, matched);
        matched = matches ? matched + 1 : 0;
        start += !matches;
    }
    check_read(event, text, start + matched + (matched < length));
}

static void scan_backwards(struct heap_event event, uint64_t text, uint64_t count, uint64_t wanted)
{
    uint64_t left = count;
    while (left && character(event, text + left - 1, 0) != wanted)
        left--;
    left -= left > 0;
    check_read(event, text + left, count - left);
}

// strncpy fills all of its room, and strncat always adds a terminator.
static void copy_string(struct heap_event event, uint64_t to, uint64_t from, uint64_t limit)
{
    uint64_t count = length_of(event, from, limit) + 1, width = event.query.element;
    struct range source = range_from(from, smaller(count, limit) * width);
    if (event.query.action == ACTION_STRCAT)
        to += length_of(event, to, NO_LIMIT) * width;
    else if (event.query.flags & QUERY_BOUNDED)
        count = limit;
    check_characters(event, to, count, true);
    check_apart(event, range_from(to, count * width), source);
}

// Compilers have memcpy assign a struct to itself.
static void copy_memory(struct heap_event event, uint64_t to, uint64_t from, uint64_t size)
{
    heap_check_range(event, from, size, false);
    heap_check_range(event, to, size, true);
    if (to != from && (innermost_call(event.thread)->callee & CALLEE_MEMCPY))
        check_apart(event, range_from(to, size), range_from(from, size));
}

// Checks what every routine with such arguments would read. The second may be a character, a limit
// or another string, and the third a limit.
static void scan_unknown(struct heap_event event, uint64_t first, uint64_t second, uint64_t third)
{
    uint8_t arguments = event.query.size;
    uint64_t limit = arguments > 2 ? third : NO_LIMIT;
    if (arguments == 1)
        length_of(event, first, limit);
    else if (second >= LOWEST_POINTER)
        heap_check_range(event, first, limit > 0, false);
    else
        scan(event, first, arguments == 2 ? second : limit, (uint8_t)second, 0);
    if (arguments > 1 && in_arena(second))
        heap_check_range(event, second, limit > 0, false);
}

static void check_routine(struct heap_event event, uint64_t first, uint64_t second, uint64_t third)
{
    bool bounded = event.query.flags & QUERY_BOUNDED;
    uint64_t limit = bounded ? third : NO_LIMIT;
    uint64_t wanted = event.query.element == 1 ? (uint8_t)second : (uint32_t)second;
    switch (event.query.action) {
    case ACTION_MEMCPY:
        copy_memory(event, first, second, third);
        break;
    case ACTION_MEMSET:
        check_characters(event, first, third, true);
        break;
    case ACTION_MEMCHR:
        scan(event, first, limit, wanted, wanted);
        break;
    case ACTION_MEMRCHR:
        scan_backwards(event, first, third, wanted);
        break;
    case ACTION_STRLEN:
        length_of(event, first, bounded ? second : NO_LIMIT);
        break;
    case ACTION_STRCHR:
        scan(event, first, NO_LIMIT, wanted, 0);
        break;
    case ACTION_STRCPY:
    case ACTION_STRCAT:
        copy_string(event, first, second, limit);
        break;
    case ACTION_STRSPN:
    case ACTION_STRCSPN:
        span(event, first, second);
        break;
    case ACTION_STRSTR:
        search(event, first, second);
        break;
    case ACTION_SCAN:
        scan_unknown(event, first, second, third);
        break;
    default:
        compare(event, first, second, limit);
    }
}

void heap_check_strings(struct heap_event event)
{
    const struct registers *regs = &event.thread->regs;
    struct call_record *call = innermost_call(event.thread);
    // One routine may run on into another, with arguments that mean something else.
    if (call->callee & CALLEE_VOUCHED)
        return;
    if (heap_is_watched(event, regs->rdi) || heap_is_watched(event, regs->rsi))
        check_routine(event, regs->rdi, regs->rsi, regs->rdx);
    call->callee |= CALLEE_VOUCHED | (event.query.action == ACTION_MEMCPY ? CALLEE_COPIES : 0);
}
