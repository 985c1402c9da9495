// Figures and names, as every part of the page spells them.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "report/advice.h"
#include "report/page.h"

enum {
    NAME_MAX_BYTES = 120, // C++ symbols run to thousands
    CLUE_MAX_BYTES = 44,  // two fit on a line of a table
};

struct figure percentage(struct ratio ratio)
{
    struct figure figure = {"n/a"};
    if (ratio.total)
        snprintf(figure.text, sizeof figure.text, "%.1f%%",
                 html_percent((double)ratio.reached, (double)ratio.total));
    return figure;
}

void page_clipped(FILE *out, const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    for (int i = 0; i < 3 && (text[length] & 0xc0) == 0x80; i++) // the rest of a character
        length++;
    char *start = format_string("%.*s", (int)length, text);
    html_text(out, start);
    fputs(text[length] ? "&hellip;" : "", out);
    free(start);
}

void page_function_name(FILE *out, const struct report *report, const struct module *module,
                        const struct function *function)
{
    struct frame_list frames = report_frames_of(report, module, function);
    const struct frame *outermost = &frames.items[frames.count - 1];
    html_print(out, "<code class=name title=\"0x%" PRIx64, function->address);
    if (outermost->file)
        html_print(out, " %s:%d", outermost->file, outermost->line);
    fputs("\">", out);
    page_clipped(out, outermost->function, NAME_MAX_BYTES);
    fputs("</code>", out);
    frames_close(&frames);
}

static void write_string(FILE *out, const char *text)
{
    char *copy = clue_squeezed(text);
    fputs("<q>", out);
    page_clipped(out, copy, CLUE_MAX_BYTES);
    fputs("</q> ", out);
    free(copy);
}

void page_clues(FILE *out, const struct clues *clues)
{
    for (size_t i = 0; i < clues->string_count; i++)
        write_string(out, clues->strings[i]);
    for (size_t i = 0; !clues->string_count && i < clues->call_count; i++) {
        fputs(i ? ", " : "calls ", out);
        page_clipped(out, clues->calls[i], CLUE_MAX_BYTES);
    }
}

void page_input_name(FILE *out, const struct report *report, const char *path)
{
    const char *name = basename(path), *start = name;
    for (int slashes = report->archive->count > 1 ? 3 : 2; start > path; start--)
        if (start[-1] == '/' && --slashes == 0)
            break;
    bool has_id = name_is_finding(name);
    char *shown =
        format_string("%.*s", (int)(name - start) + (int)strcspn(name, has_id ? "," : ""), start);
    html_print(out, "<code class=name title=\"%s\">%s</code>", path, shown);
    free(shown);
}
