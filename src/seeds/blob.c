#include "seeds/blob.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"

// New room is zeroed already.
void blob_zeros(struct blob *blob, size_t count)
{
    RESERVE(blob->data, blob->capacity, blob->size + count + 1);
    blob->size += count;
    blob->spare_bits = 0;
}

void blob_bytes(struct blob *blob, const void *data, size_t size)
{
    blob_zeros(blob, size);
    if (size)
        memcpy(blob->data + blob->size - size, data, size);
}

void blob_align(struct blob *blob, size_t alignment)
{
    blob_zeros(blob, (alignment - blob->size % alignment) % alignment);
}

void blob_print(struct blob *blob, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    blob_zeros(blob, length);
    va_start(arguments, format);
    vsnprintf((char *)blob->data + blob->size - length, length + 1, format, arguments);
    va_end(arguments);
}

void blob_patch(struct blob *blob, size_t offset, size_t width, uint64_t value)
{
    for (size_t i = 0; i < width; i++, value >>= 8)
        blob->data[offset + (blob->big_endian ? width - 1 - i : i)] = (uint8_t)value;
}

void blob_pack(struct blob *blob, const char *widths, const uint64_t *values)
{
    for (; *widths; widths++, values++) {
        size_t width = (size_t)(*widths - '0');
        blob_zeros(blob, width);
        blob_patch(blob, blob->size - width, width, *values);
    }
}

void blob_bits(struct blob *blob, unsigned value, unsigned count)
{
    while (count-- > 0) {
        if (blob->spare_bits == 0) {
            blob_zeros(blob, 1);
            blob->spare_bits = 8;
        }
        blob->data[blob->size - 1] |= (uint8_t)((value >> count & 1) << --blob->spare_bits);
    }
}

void blob_deflate(struct blob *blob, const void *data, size_t size, enum deflate_wrapper wrapper)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    int window = wrapper == DEFLATE_RAW ? -MAX_WBITS : MAX_WBITS;
    if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, window, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    stream.avail_out = (uInt)deflateBound(&stream, size);
    uint8_t *packed = stream.next_out = allocate(stream.avail_out, 1);
    deflate(&stream, Z_FINISH); // cannot fail, with that much room
    blob_bytes(blob, packed, stream.total_out);
    deflateEnd(&stream);
    free(packed);
}
