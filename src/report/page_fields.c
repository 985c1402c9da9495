// Draws each analysed input as a strip of its fields, with the spans that they govern below it.
#include <stdlib.h>
#include <sys/param.h>

#include "fields/outline.h"
#include "report/page.h"

enum {
    MAX_LEVELS = 12,
    MAX_LISTED = 200, // fields of one input
};

static void draw_range(FILE *out, const struct analysed_input *input,
                       const struct format_field *field, struct byte_range range, uint32_t row)
{
    char *description = field_describe(field, input->data);
    html_print(out,
               "<rect class=%s x=%u y=%u width=%u height=0.85><title>At %u: %s %s</title></rect>\n",
               field_kind_name(field), range.from, row, range_size(range), field->at,
               field_kind_name(field), description);
    free(description);
}

// The row of a length's span, or 0 if it is not drawn.
static uint32_t row_of(const struct field_map *map, const struct format_field *field)
{
    uint32_t row = is_size(field) ? 1 + field_depth(map, field) : 0;
    return row <= MAX_LEVELS ? row : 0;
}

static void draw(FILE *out, const struct analysed_input *input)
{
    const struct field_map *map = &input->fields;
    uint32_t rows = 1;
    FOR_EACH_FIELD (field, map)
        rows = MAX(rows, row_of(map, field) + 1);
    fprintf(out,
            "<svg class=fields viewBox=\"0 0 %u %u\" preserveAspectRatio=none "
            "style=\"height:%urem\" role=img aria-label=\"The fields\">\n",
            input->size, rows, rows);
    FOR_EACH_FIELD (field, map) {
        draw_range(out, input, field, field_bytes(field), 0);
        if (row_of(map, field))
            draw_range(out, input, field, field->span, row_of(map, field));
    }
    html_print(out, "</svg>\n<p class=ruler><span>0</span><span>%s</span></p>\n",
               figure_counted(input->size, "byte").text);
}

static void list(FILE *out, const struct analysed_input *input)
{
    uint32_t listed = 0;
    fputs("<details><summary>All but the plain numbers and data</summary>\n", out);
    html_table_open(out, ">Offset|>Size|Field");
    FOR_EACH_FIELD (field, &input->fields) {
        if (field->kind < FIELD_MAGIC || listed++ >= MAX_LISTED)
            continue;
        char *description = field_describe(field, input->data);
        html_print(out,
                   "<tr><td class=number>%u<td class=number>%u<td style=\"padding-left:%urem\">"
                   "%s <code>%s</code>\n",
                   field->at, field->size, 1 + field_depth(&input->fields, field),
                   field_kind_name(field), description);
        free(description);
    }
    html_table_close(out);
    fputs("</details>\n", out);
}

void page_fields(FILE *out, const struct analysed_input *input)
{
    if (!field_map_has_relations(&input->fields))
        return;
    fputs("<p class=\"legend fields\">Fields", out);
    for (unsigned kind = FIELD_NUMBER; kind <= FIELD_CHECKSUM; kind++) {
        const char *name = field_kind_name(&(struct format_field){.kind = (uint8_t)kind});
        if (field_map_has(&input->fields, kind))
            html_print(out, " <span class=%s>%s</span>", name, name);
    }
    fputs("</p>\n", out);
    draw(out, input);
    list(out, input);
}
