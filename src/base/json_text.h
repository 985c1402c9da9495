// What all our JSON has in common.
#pragma once

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/text.h"

// JSON holds only Unicode, and a name can be any bytes. NULL gives null.
static inline json_t *json_text(const char *bytes)
{
    json_t *string = bytes ? json_string(bytes) : json_null();
    if (string)
        return string;
    char *printable = text_printable(bytes);
    string = json_string(printable);
    free(printable);
    return string;
}

// Likewise, and frees the bytes.
static inline json_t *json_owned_text(char *bytes)
{
    json_t *string = json_text(bytes);
    free(bytes);
    return string;
}

// As a string, because many readers keep only 53 bits of a number.
static inline json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

// Prints a whole document and releases it. `flags` are jansson's, beyond the usual ones.
static inline void json_print(FILE *out, json_t *root, size_t flags)
{
    json_dumpf(root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | flags);
    fputc('\n', out);
    json_decref(root);
}
