// Where the messages of a session lie, and how they are framed.
#pragma once

#include "abi/session.h"
#include "base/input.h"
#include "base/random.h"

// A message's place, without its separator.
struct span {
    uint32_t at, size;
};

static inline uint32_t span_end(struct span span)
{
    return span.at + span.size;
}

static inline struct input span_bytes(struct input session, struct span span)
{
    return (struct input){session.data + span.at, span.size};
}

// The message that starts at `at`, or the rest of the one that holds it.
struct span message_from(struct input session, uint32_t at);
// The message that holds the byte at `at`, or whose separator does; or else the last.
struct span message_around(struct input session, uint32_t at);
// Each is as likely. An empty session has one, which is empty.
struct span message_draw(struct input session, struct random *random);

// Whether any of `count` bytes from `at` on belongs to a separator.
bool touches_separator(struct input session, uint32_t at, uint32_t count);

// Undoes the changes to separators that a copy has among `count` bytes from `at` on. False if no
// change is left.
bool restore_separators(uint8_t *copy, struct input session, uint32_t at, uint32_t count);

// 2 for CR LF, 1 for LF, or 0.
uint32_t line_ending_size(struct input message);

// A number in a message's header that equals the size of the message, less `uncounted` bytes.
struct length_prefix {
    uint32_t at, width; // the width is 0 if there is none
    uint32_t uncounted;
    bool big_endian;
};

struct length_prefix length_prefix_find(struct input message);
// The size of the message, going by the prefix.
uint64_t length_prefix_load(struct length_prefix prefix, const uint8_t *message);
// Does nothing if there is no prefix, or the message has become too short for it.
void length_prefix_store(struct length_prefix prefix, uint8_t *message, uint32_t size);
