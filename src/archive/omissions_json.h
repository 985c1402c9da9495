#pragma once

#include "archive/omissions.h"
#include "base/json_text.h"

static inline json_t *omissions_as_json(const struct omissions *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array,
                              json_pack("{s:o, s:s}", "input", json_text(list->items[i].path),
                                        "reason", list->items[i].why));
    return array;
}
