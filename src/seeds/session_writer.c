#include "seeds/session_writer.h"

#include <string.h>
#include <sys/param.h>

#include "abi/limits.h"
#include "abi/session.h"
#include "base/memory.h"

void session_write(struct session_writer *writer, const void *bytes, size_t size)
{
    size = MIN(size, INPUT_MAX_SIZE - writer->size);
    if (size == 0)
        return;
    RESERVE(writer->data, writer->capacity, writer->size + size);
    memcpy(writer->data + writer->size, bytes, size);
    writer->size += size;
}

void session_end_message(struct session_writer *writer)
{
    session_write(writer, SESSION_SEPARATOR, SEPARATOR_BYTES);
}
