// A layer is a span of an input that the target decodes before it parses it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/input.h"

enum {
    MAX_LAYERS = 32,            // that are found in one input
    MAX_PLAIN_SIZE = 256 << 10, // bytes, of a decoded one
};

enum layer_kind {
    LAYER_DEFLATE,
    LAYER_ZLIB,
    LAYER_GZIP,
    LAYER_BASE64,
};

struct base64_style {
    uint32_t width; // characters in a full line; 0 if there is only one
    bool has_crlf, is_for_urls, lacks_padding;
};

struct encoded_span {
    enum layer_kind kind;
    uint32_t at, size; // with the header and the trailer of zlib or gzip
    uint32_t header;   // bytes
    struct base64_style style;
    uint8_t *plain;
    uint32_t plain_size;
};

// In the order of their places. They do not overlap.
struct layers {
    struct encoded_span items[MAX_LAYERS];
    size_t count;
};

// Deflate with no header of zlib, gzip or ZIP is sought only if `is_thorough`, which takes about a
// microsecond for each byte.
void layers_find(struct layers *layers, struct input input, bool is_thorough);
void layers_close(struct layers *layers);

static inline struct input layer_plain(const struct encoded_span *layer)
{
    return (struct input){layer->plain, layer->plain_size};
}

// The size of the layer with so many decoded bytes. Deflate is written as stored blocks, so that
// neither this nor the decoder's path depends on their values.
uint32_t layer_size_for(const struct encoded_span *layer, uint32_t plain_size);

// Writes that many bytes. `outer` is the input that the layer was found in.
void layer_encode(const struct encoded_span *layer, struct input outer, struct input plain,
                  uint8_t *out);
