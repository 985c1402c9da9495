// Bytes that nothing is known about, and are still to be read.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct unread {
    const uint8_t *at;
    size_t size;
};

// These return false, and take nothing, if there is too little.

static inline bool unread_cut(struct unread *bytes, uint64_t size, struct unread *part)
{
    if (size > bytes->size)
        return false;
    *part = (struct unread){bytes->at, size};
    *bytes = (struct unread){bytes->at + size, bytes->size - size};
    return true;
}

static inline bool unread_take(struct unread *bytes, void *data, size_t size)
{
    struct unread part;
    return unread_cut(bytes, size, &part) && memcpy(data, part.at, size);
}

static inline bool unread_within(struct unread bytes, uint64_t offset, uint64_t size,
                                 struct unread *part)
{
    return unread_cut(&bytes, offset, part) && unread_cut(&bytes, size, part);
}

// The text at its start, or NULL if that has no end.
static inline const char *unread_text(struct unread bytes)
{
    return memchr(bytes.at, '\0', bytes.size) ? (const char *)bytes.at : NULL;
}
