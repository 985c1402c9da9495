#pragma once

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
