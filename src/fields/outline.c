#include "fields/outline.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "fields/checksum.h"

enum {
    SHOWN_BYTES = 16
};

const char *field_kind_name(const struct format_field *field)
{
    static const char *const names[] = {
        [FIELD_DATA] = "data",         [FIELD_NUMBER] = "number",     [FIELD_MAGIC] = "magic",
        [FIELD_SELECTOR] = "selector", [FIELD_LENGTH] = "length",     [FIELD_COUNT] = "count",
        [FIELD_OFFSET] = "offset",     [FIELD_CHECKSUM] = "checksum",
    };
    return names[field->kind];
}

const char *field_encoding_name(const struct format_field *field)
{
    static const char *const names[] = {
        [LITTLE_ENDIAN_FIELD] = "little-endian",
        [BIG_ENDIAN_FIELD] = "big-endian",
        [LEB128_FIELD] = "leb128",
        [BER_FIELD] = "ber",
        [BYTES_FIELD] = "bytes",
    };
    return field->size == 1 && field->encoding != BYTES_FIELD ? "byte" : names[field->encoding];
}

// Several lengths may state one span, which is then one level.
uint32_t field_depth(const struct field_map *map, const struct format_field *field)
{
    uint32_t depth = 0;
    struct byte_range last = {0};
    FOR_EACH_FIELD (outer, map) {
        if (outer == field || !is_size(outer) || !range_encloses(outer->span, field_bytes(field)) ||
            (range_encloses(last, outer->span) && range_encloses(outer->span, last)))
            continue;
        last = outer->span;
        depth++;
    }
    return depth;
}

static bool is_text(const struct format_field *field, const uint8_t *data)
{
    for (uint32_t at = field->at; at < field_bytes(field).to; at++)
        if (!isprint(data[at]) || data[at] == '"')
            return false;
    return field->size > 1;
}

static void print_value(const struct format_field *field, const uint8_t *data, FILE *out)
{
    int shown = field->size < SHOWN_BYTES ? field->size : SHOWN_BYTES;
    if (!is_relation(field) && is_text(field, data)) {
        fprintf(out, "\"%.*s\"", shown, (const char *)data + field->at);
    } else if (field->encoding == BYTES_FIELD || field->kind == FIELD_MAGIC) {
        for (int i = 0; i < shown; i++)
            fprintf(out, i ? " %02x" : "%02x", data[field->at + (uint32_t)i]);
    } else {
        fprintf(out, field->kind == FIELD_CHECKSUM ? "0x%" PRIx64 : "%" PRIu64,
                field_value(field, data));
        if (field->size > 1)
            fprintf(out, ", %s", field_encoding_name(field));
    }
    fputs(shown < field->size ? " ..." : "", out);
}

char *field_describe(const struct format_field *field, const uint8_t *data)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        out_of_memory();
    print_value(field, data, out);
    struct byte_range span = field->span;
    if (field->kind == FIELD_LENGTH)
        fprintf(out, ", of %u..%u", span.from, span.to);
    if (field->kind == FIELD_COUNT)
        fprintf(out, ", of %u-byte records in %u..%u", field->step, span.from, span.to);
    if (field->kind == FIELD_CHECKSUM)
        fprintf(out, ", %s of %u..%u", checksum_algorithms[field->algorithm].name, span.from,
                span.to);
    fclose(out);
    return text;
}
