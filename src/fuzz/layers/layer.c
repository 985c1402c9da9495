#include "fuzz/layers/layer.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/integer.h"
#include "base/memory.h"
#include "fuzz/layers/base64.h"

enum {
    ZLIB_HEADER = 2,
    GZIP_HEADER = 10,
    ZIP_HEADER = 30,
    STORED_HEADER = 5,
    MAX_STORED = UINT16_MAX, // bytes in a block
    MIN_BARE_SIZE = 24,      // bytes, of a stream with neither a magic number nor a checksum
    MAX_WORK = 8 << 20,      // bytes that inflate may read and write for one input
};

static const uint32_t trailers[] = {[LAYER_DEFLATE] = 0, [LAYER_ZLIB] = 4, [LAYER_GZIP] = 8};

struct search {
    struct input input;
    z_stream stream;
    uint8_t *room; // for MAX_PLAIN_SIZE bytes, once the stream is open
    uint64_t work;
};

static struct input rest_from(struct input input, uint32_t at)
{
    at = MIN(at, input.size);
    return (struct input){input.data + at, input.size - at};
}

// These give the size of the header that starts there, or 0.

static uint32_t zlib_header(struct input rest)
{
    return rest.size > ZLIB_HEADER && (rest.data[0] & 0x8f) == Z_DEFLATED &&
                   !(rest.data[1] & 0x20) && integer_load(rest.data, 2, true) % 31 == 0
               ? ZLIB_HEADER
               : 0;
}

static uint32_t gzip_header(struct input rest)
{
    enum {
        HAS_CRC = 2,
        HAS_EXTRA = 4,
        HAS_NAME = 8,
        HAS_COMMENT = 16
    };
    if (rest.size < GZIP_HEADER + 2 || memcmp(rest.data, "\x1f\x8b\x08", 3) != 0)
        return 0;
    uint32_t flags = rest.data[3], size = GZIP_HEADER;
    if (flags & HAS_EXTRA)
        size += 2 + (uint32_t)integer_load(rest.data + size, 2, false);
    for (uint32_t flag = HAS_NAME; flag <= HAS_COMMENT; flag *= 2)
        if (flags & flag && size < rest.size)
            size += 1 + (uint32_t)strnlen((const char *)rest.data + size, rest.size - size);
    return size + (flags & HAS_CRC ? 2 : 0);
}

static uint32_t zip_header(struct input rest)
{
    if (rest.size < ZIP_HEADER || memcmp(rest.data, "PK\3\4", 4) != 0 || rest.data[8] != Z_DEFLATED)
        return 0;
    return ZIP_HEADER + (uint32_t)(integer_load(rest.data + 26, 2, false) +
                                   integer_load(rest.data + 28, 2, false));
}

// Two bytes of noise may be a zlib header, and what follows may inflate with the fixed codes. But
// then it is short, or gives hardly more bytes than it has.
static bool is_no_accident(const struct encoded_span *layer, const struct search *search)
{
    const uint8_t *end = search->input.data + layer->at + layer->size;
    if (layer->kind == LAYER_ZLIB &&
        integer_load(end - 4, 4, true) == adler32(1, search->room, layer->plain_size))
        return true;
    return layer->size >= MIN_BARE_SIZE &&
           (layer->plain_size > layer->size + layer->size / 8 ||
            layer->size == layer_size_for(layer, layer->plain_size));
}

// Completes the layer if a whole stream follows its header. Its checksum may be wrong.
static bool inflate_layer(struct search *search, struct encoded_span *layer, bool has_magic)
{
    z_stream *stream = &search->stream;
    struct input rest = rest_from(search->input, layer->at + layer->header);
    if (search->work > MAX_WORK)
        return false;
    if (!search->room) {
        search->room = allocate_aligned(MAX_PLAIN_SIZE, 1);
        if (inflateInit2(stream, -MAX_WBITS) != Z_OK)
            out_of_memory();
    }
    inflateReset(stream);
    stream->next_in = rest.data;
    stream->avail_in = rest.size;
    stream->next_out = search->room;
    stream->avail_out = MAX_PLAIN_SIZE;
    int status = inflate(stream, Z_FINISH);
    search->work += stream->total_in + stream->total_out;
    if (status != Z_STREAM_END || stream->total_out == 0 ||
        stream->avail_in < trailers[layer->kind])
        return false;
    layer->size = layer->header + (uint32_t)stream->total_in + trailers[layer->kind];
    layer->plain_size = (uint32_t)stream->total_out;
    if (!has_magic && !is_no_accident(layer, search))
        return false;
    layer->plain = duplicate(search->room, layer->plain_size);
    return true;
}

static bool find_deflate(struct search *search, uint32_t at, bool is_thorough,
                         struct encoded_span *layer)
{
    struct input rest = rest_from(search->input, at);
    uint32_t header;
    if ((header = gzip_header(rest)))
        *layer = (struct encoded_span){LAYER_GZIP, at, .header = header};
    else if ((header = zlib_header(rest)))
        *layer = (struct encoded_span){LAYER_ZLIB, at, .header = header};
    else if ((header = zip_header(rest)))
        *layer = (struct encoded_span){LAYER_DEFLATE, .at = at + header};
    if (header && inflate_layer(search, layer, layer->kind != LAYER_ZLIB))
        return true;
    *layer = (struct encoded_span){LAYER_DEFLATE, .at = at};
    return is_thorough && inflate_layer(search, layer, false);
}

void layers_find(struct layers *layers, struct input input, bool is_thorough)
{
    struct search search = {.input = input};
    layers->count = 0;
    for (uint32_t at = 0, next_word = 0; at < input.size && layers->count < MAX_LAYERS;) {
        struct encoded_span *layer = &layers->items[layers->count];
        bool is_found = find_deflate(&search, at, is_thorough, layer);
        if (!is_found && at >= next_word) {
            *layer = (struct encoded_span){LAYER_BASE64, .at = at};
            is_found = base64_find(layer, input);
            next_word = at + layer->size;
        }
        at = is_found ? layer->at + layer->size : at + 1;
        layers->count += is_found;
    }
    if (search.room)
        inflateEnd(&search.stream);
    free(search.room);
}

void layers_close(struct layers *layers)
{
    while (layers->count > 0)
        free(layers->items[--layers->count].plain);
}

uint32_t layer_size_for(const struct encoded_span *layer, uint32_t plain_size)
{
    if (layer->kind == LAYER_BASE64)
        return base64_size(layer->style, plain_size);
    uint32_t blocks = MAX(howmany(plain_size, MAX_STORED), 1);
    return layer->header + blocks * STORED_HEADER + plain_size + trailers[layer->kind];
}

static uint8_t *put_stored_blocks(struct input plain, uint8_t *out)
{
    do {
        uint32_t size = MIN(plain.size, MAX_STORED);
        out[0] = size == plain.size; // whether it is the last
        integer_store(out + 1, 4, false, ~size << 16 | size);
        out = mempcpy(out + STORED_HEADER, plain.data, size);
        plain = rest_from(plain, size);
    } while (plain.size > 0);
    return out;
}

void layer_encode(const struct encoded_span *layer, struct input outer, struct input plain,
                  uint8_t *out)
{
    if (layer->kind == LAYER_BASE64) {
        base64_encode(layer->style, plain, out);
        return;
    }
    out = put_stored_blocks(plain, mempcpy(out, outer.data + layer->at, layer->header));
    if (layer->kind == LAYER_ZLIB)
        integer_store(out, 4, true, adler32(1, plain.data, plain.size));
    if (layer->kind == LAYER_GZIP)
        integer_store(out, 8, false, (uint64_t)plain.size << 32 | crc32(0, plain.data, plain.size));
}
