// Puts a session together from its messages.
#pragma once

#include <stddef.h>
#include <stdint.h>

// A zeroed struct is an empty session. Its user frees `data`.
struct session_writer {
    uint8_t *data;
    size_t size, capacity;
};

// Adds to the current message. What exceeds the size of an input is left out.
void session_write(struct session_writer *writer, const void *bytes, size_t size);

// The last message is ended too, which keeps the session from being taken for another format.
void session_end_message(struct session_writer *writer);
