#include "cli/field_list.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "fields/checksum.h"
#include "fields/outline.h"

enum {
    JSON_VERSION = 1
};

void field_list_print(const struct field_map *map, struct input input, FILE *out)
{
    fputs("OFFSET  SIZE  FIELD\n", out);
    FOR_EACH_FIELD (field, map) {
        char *description = field_describe(field, input.data);
        fprintf(out, "%6u %5u  %*s%s %s\n", field->at, field->size, 2 * field_depth(map, field), "",
                field_kind_name(field), description);
        free(description);
    }
}

static json_t *range_json(struct byte_range range)
{
    return json_pack("{si,si}", "from", range.from, "to", range.to);
}

static json_t *field_json(const struct field_map *map, const struct format_field *field,
                          const uint8_t *data)
{
    json_t *json = json_pack("{si,si,ss,ss,si}", "offset", field->at, "size", field->size, "kind",
                             field_kind_name(field), "encoding", field_encoding_name(field),
                             "depth", field_depth(map, field));
    if (field->encoding != BYTES_FIELD)
        json_object_set_new(json, "value", json_integer((json_int_t)field_value(field, data)));
    if (is_relation(field))
        json_object_set_new(json, "span", range_json(field->span));
    if (field->is_chunk)
        json_object_set_new(json, "chunk", range_json(chunk_bytes(field)));
    if (field->kind == FIELD_COUNT)
        json_object_set_new(json, "record_size", json_integer(field->step));
    if (field->kind == FIELD_CHECKSUM)
        json_object_set_new(json, "algorithm",
                            json_string(checksum_algorithms[field->algorithm].name));
    return json;
}

void field_list_print_json(const struct field_map *map, struct input input, FILE *out)
{
    json_t *fields = json_array();
    FOR_EACH_FIELD (field, map)
        json_array_append_new(fields, field_json(map, field, input.data));
    json_t *json =
        json_pack("{si,si,so}", "version", JSON_VERSION, "size", input.size, "fields", fields);
    json_print(out, json, 0);
}
