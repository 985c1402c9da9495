#include "fuzz/messages.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/integer.h"

enum {
    HEADER_BYTES = 8, // within which a length prefix is looked for
    MAX_GAP = 2,      // bytes after a prefix that it may leave uncounted, such as a type
};

struct span message_from(struct input session, uint32_t at)
{
    const uint8_t *start = session.data + at;
    const uint8_t *end = memmem(start, session.size - at, SESSION_SEPARATOR, SEPARATOR_BYTES);
    return (struct span){at, end ? (uint32_t)(end - start) : session.size - at};
}

static bool advance(struct input session, struct span *message)
{
    uint32_t next = span_end(*message) + SEPARATOR_BYTES;
    if (next < session.size)
        *message = message_from(session, next);
    return next < session.size;
}

struct span message_around(struct input session, uint32_t at)
{
    struct span message = message_from(session, 0);
    while (span_end(message) + SEPARATOR_BYTES <= at && advance(session, &message))
        continue;
    return message;
}

struct span message_draw(struct input session, struct random *random)
{
    struct span message = message_from(session, 0), drawn = message;
    for (uint32_t seen = 2; advance(session, &message); seen++)
        if (random_one_in(random, seen))
            drawn = message;
    return drawn;
}

// The first separator that overlaps the bytes from `at` to `end`; or NULL.
static const uint8_t *find_overlapping(struct input session, uint32_t at, uint32_t end)
{
    uint32_t from = at - MIN(at, SEPARATOR_BYTES - 1);
    uint32_t to = MIN(end + SEPARATOR_BYTES - 1, session.size);
    return from < to ? memmem(session.data + from, to - from, SESSION_SEPARATOR, SEPARATOR_BYTES)
                     : NULL;
}

bool touches_separator(struct input session, uint32_t at, uint32_t count)
{
    return find_overlapping(session, at, at + count);
}

bool restore_separators(uint8_t *copy, struct input session, uint32_t at, uint32_t count)
{
    uint32_t end = at + count;
    const uint8_t *found;
    for (uint32_t next = at; next < end && (found = find_overlapping(session, next, end));) {
        uint32_t start = (uint32_t)(found - session.data);
        memcpy(copy + start, found, SEPARATOR_BYTES);
        next = start + SEPARATOR_BYTES;
    }
    return end > session.size || memcmp(copy + at, session.data + at, count) != 0;
}

uint32_t line_ending_size(struct input message)
{
    if (message.size == 0 || message.data[message.size - 1] != '\n')
        return 0;
    return message.size > 1 && message.data[message.size - 2] == '\r' ? 2 : 1;
}

static bool starts_as_text(struct input message)
{
    for (uint32_t i = 0; i < MIN(message.size, HEADER_BYTES); i++)
        if (!isprint(message.data[i]) && !isspace(message.data[i]))
            return false;
    return true;
}

// A prefix counts the whole message, or what follows it.
static bool fits(struct length_prefix *prefix, struct input message)
{
    uint64_t value = integer_load(message.data + prefix->at, prefix->width, prefix->big_endian);
    uint32_t end = prefix->at + prefix->width;
    if (value == 0 || value > message.size)
        return false;
    prefix->uncounted = message.size - (uint32_t)value;
    return prefix->uncounted == 0 ||
           (prefix->uncounted >= end && prefix->uncounted <= end + MAX_GAP);
}

// The wider a match, the less likely it is an accident.
struct length_prefix length_prefix_find(struct input message)
{
    uint32_t header = starts_as_text(message) ? 0 : MIN(message.size, HEADER_BYTES);
    for (uint32_t width = sizeof(uint32_t); width > 0; width /= 2) {
        for (uint32_t at = 0; at + width <= header; at++) {
            struct length_prefix big = {at, width, 0, true}, little = {at, width, 0, false};
            if (fits(&big, message))
                return big;
            if (fits(&little, message))
                return little;
        }
    }
    return (struct length_prefix){0};
}

uint64_t length_prefix_load(struct length_prefix prefix, const uint8_t *message)
{
    return integer_load(message + prefix.at, prefix.width, prefix.big_endian) + prefix.uncounted;
}

void length_prefix_store(struct length_prefix prefix, uint8_t *message, uint32_t size)
{
    if (prefix.width && size >= MAX(prefix.at + prefix.width, prefix.uncounted))
        integer_store(message + prefix.at, prefix.width, prefix.big_endian,
                      size - prefix.uncounted);
}
