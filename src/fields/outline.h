// A field map in words, for people and for scripts.
#pragma once

#include "fields/map.h"

const char *field_kind_name(const struct format_field *field);
const char *field_encoding_name(const struct format_field *field);

// How many chunks and sized spans it lies in, other than its own.
uint32_t field_depth(const struct field_map *map, const struct format_field *field);

// Its value and what it governs, in printable ASCII. The caller frees it.
char *field_describe(const struct format_field *field, const uint8_t *data);
