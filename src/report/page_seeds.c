#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "report/page.h"

enum {
    BYTES_PER_ROW = 16,
    ROWS_MAX = 64,  // of one input
    ROWS_LEAD = 16, // that are shown even if none of their bytes is fit
};

// From the fittest down, as `bytes` has them.
static const struct shade {
    float above;
    const char *class, *meaning;
} shades[] = {
    {0.6F, "fit3", "above 0.6"},
    {0.2F, "fit2", "above 0.2"},
    {0, "fit1", "above 0"},
    {-1, "fit0", "0"},
};

static const struct shade *shade_of(float fitness)
{
    const struct shade *shade = shades;
    while (shade->above >= 0 && fitness <= shade->above)
        shade++;
    return shade;
}

// Neighbours with one fitness share an element.
static void write_cells(FILE *out, const struct analysed_input *analysed_input, uint32_t first,
                        uint32_t end, bool as_text)
{
    const float *fitness = analysed_input->fitness;
    for (uint32_t i = first; i < end; i++) {
        uint8_t byte = analysed_input->data[i];
        fputs(as_text || i == first ? "" : " ", out);
        if (i == first || fitness[i] != fitness[i - 1])
            html_print(out, "<span class=%s title=\"fitness %.2f\">", shade_of(fitness[i])->class,
                       fitness[i]);
        if (as_text)
            html_print(out, "%c", byte >= ' ' && byte <= '~' ? byte : '.');
        else
            fprintf(out, "%02x", byte);
        if (i + 1 == end || fitness[i] != fitness[i + 1])
            fputs("</span>", out);
    }
}

static bool is_fit(const struct analysed_input *analysed_input, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        if (shade_of(analysed_input->fitness[i]) <= &shades[1])
            return true;
    return false;
}

static void write_gap(FILE *out, uint32_t size)
{
    if (size)
        html_print(out, "<span class=faint>        &#8942; %s</span>\n",
                   figure_counted(size, "byte").text);
}

static void write_dump(FILE *out, const struct analysed_input *analysed_input)
{
    uint32_t rows = 0, shown_to = 0;
    fputs("<pre class=hex>", out);
    for (uint32_t at = 0; at < analysed_input->size && rows < ROWS_MAX; at += BYTES_PER_ROW) {
        uint32_t end = MIN(at + BYTES_PER_ROW, analysed_input->size);
        if (rows >= ROWS_LEAD && !is_fit(analysed_input, at, end))
            continue;
        write_gap(out, at - shown_to);
        fprintf(out, "<span class=faint>%05x</span>  ", at);
        write_cells(out, analysed_input, at, end, false);
        fprintf(out, "%*s", (int)(2 + 3 * (at + BYTES_PER_ROW - end)), "");
        write_cells(out, analysed_input, at, end, true);
        fputc('\n', out);
        rows++;
        shown_to = end;
    }
    write_gap(out, analysed_input->size - shown_to);
    fputs("</pre>\n", out);
}

static void write_analysed_input(FILE *out, const struct report *report,
                                 const struct analysed_input *analysed_input)
{
    const struct played *input = analysed_input->input;
    html_print(out, "<div><h4>%s</h4>\n<p><small>",
               input->is_seed ? strstr(basename(input->path), ",orig:") + strlen(",orig:")
                              : "The find with the most edges");
    page_input_name(out, report, input->path);
    html_print(out, " &middot; %s &middot; %s", figure_counted(analysed_input->size, "byte").text,
               figure_counted(input->edges, "edge").text);
    fputs(analysed_input->coarse ? " &middot; analysed coarsely</small></p>\n" : "</small></p>\n",
          out);
    write_dump(out, analysed_input);
    page_fields(out, analysed_input);
    fputs("</div>\n", out);
}

void page_seeds(FILE *out, const struct report *report)
{
    html_section_open(out, "seeds", "Seeds by fitness",
                      "A byte's fitness is how much of the run is lost when it is inverted. Fit "
                      "bytes are the ones that the target validates, so a campaign seldom changes "
                      "them. After the first rows, only those with a byte above 0.2 are shown.");
    if (report->analysed_inputs.count) {
        fputs("<p class=legend>Fitness", out);
        for (size_t i = 0; i < COUNT_OF(shades); i++)
            html_print(out, " <span class=%s>%s</span>", shades[i].class, shades[i].meaning);
        fputs("</p>\n<div class=inputs>\n", out);
        for (size_t i = 0; i < report->analysed_inputs.count; i++)
            write_analysed_input(out, report, &report->analysed_inputs.items[i]);
        fputs("</div>\n", out);
    } else {
        fputs("<p class=faint>The queue has no input that could be analysed.</p>\n", out);
    }
    html_section_close(out);
}
