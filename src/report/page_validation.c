// A binary does not say which of its code handles errors. So an input counts as valid by the
// target's exit status, and the length of its path is a second opinion.
#include <stdlib.h>

#include "report/page.h"

enum {
    STATUSES = 256,
    ENDING_CRASH = STATUSES,
    ENDING_HANG,
    ENDINGS,
    ENDINGS_SHOWN = 12, // a target may exit with any byte of its input
};

struct ending {
    unsigned how; // an exit status, or one of the above
    uint64_t inputs, edges;
};

struct verdicts {
    struct ratio executions, queue; // that exit with status 0
    struct ratio deep;              // of the queue, with at least `deep_edges`
    uint32_t deep_edges;            // half of what the best seed has
    struct ending endings[ENDINGS]; // of the queue; the commonest first
};

static int by_inputs(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    if (a->inputs != b->inputs)
        return a->inputs > b->inputs ? -1 : 1;
    return a->how < b->how ? -1 : 1;
}

static void tally(struct verdicts *verdicts, const struct report *report)
{
    const struct rerun *rerun = &report->rerun;
    const struct timeline *timeline = &report->timeline;
    *verdicts =
        (struct verdicts){.executions = {timeline->passed, timeline->passed + timeline->rejected}};
    for (size_t i = 0; i < rerun->count; i++)
        if (rerun->inputs[i].is_seed && rerun->inputs[i].edges > 2 * verdicts->deep_edges)
            verdicts->deep_edges = (rerun->inputs[i].edges + 1) / 2;

    for (size_t i = 0; i < rerun->count; i++) {
        const struct played *input = &rerun->inputs[i];
        if (!input->queued || input->outcome == OUTCOME_LOST)
            continue;
        unsigned how = input->outcome == OUTCOME_CRASH  ? ENDING_CRASH
                       : input->outcome == OUTCOME_HANG ? ENDING_HANG
                                                        : (unsigned)input->code % STATUSES;
        struct ending *ending = &verdicts->endings[how];
        *ending = (struct ending){how, ending->inputs + 1, ending->edges + input->edges};
        verdicts->queue.reached += how == 0;
        verdicts->deep.reached += input->edges >= verdicts->deep_edges;
        verdicts->deep.total = ++verdicts->queue.total;
    }
    qsort(verdicts->endings, ENDINGS, sizeof *verdicts->endings, by_inputs);
}

void page_validation_tile(FILE *out, const struct report *report)
{
    struct verdicts verdicts;
    tally(&verdicts, report);
    bool counted_all = verdicts.executions.total > 0;
    html_tile(out, "Pass validation",
              percentage(counted_all ? verdicts.executions : verdicts.queue).text,
              counted_all ? "of runs that exit" : "of the queue");
}

static void write_measure(FILE *out, const char *inputs, const char *test, struct ratio ratio)
{
    html_print(out, "<tr><td>%s<td>%s<td class=number>%s <small>/ %s</small><td class=number>",
               inputs, test, figure_count(ratio.reached).text, figure_count(ratio.total).text);
    html_share(out, (double)ratio.reached, (double)ratio.total);
    fputc('\n', out);
}

static void write_endings(FILE *out, const struct verdicts *verdicts)
{
    fputs("<h4>How the queue's inputs end</h4>\n", out);
    html_table_open(out, "Ending|>Mean edges|>Inputs|>Share");
    for (size_t i = 0; i < ENDINGS_SHOWN && verdicts->endings[i].inputs; i++) {
        const struct ending *ending = &verdicts->endings[i];
        if (ending->how < STATUSES)
            html_print(out, "<tr><td>Exit status %u", ending->how);
        else
            html_print(out, "<tr><td>%s", ending->how == ENDING_CRASH ? "Crash" : "Time-out");
        html_print(out, "<td class=number>%s<td class=number>%s<td class=number>",
                   figure_count(ending->edges / ending->inputs).text,
                   figure_count(ending->inputs).text);
        html_share(out, (double)ending->inputs, (double)verdicts->queue.total);
        fputc('\n', out);
    }
    html_table_close(out);
}

void page_validation(FILE *out, const struct report *report)
{
    struct verdicts verdicts;
    tally(&verdicts, report);
    html_section_open(
        out, "validation", "Validation",
        "An input passes if the target exits with status 0. Some targets exit with 0 "
        "whatever they are given, so there is a second test: an input that fails a "
        "check takes a short path, and one that passes has at least half as many edges "
        "as the best seed.");
    html_table_open(out, "Inputs|Test|>Pass|>Share");
    if (verdicts.executions.total)
        write_measure(out, "All that the campaign ran to an exit", "exit status 0",
                      verdicts.executions);
    write_measure(out, "The queue", "exit status 0", verdicts.queue);
    if (verdicts.deep_edges) {
        char test[64];
        snprintf(test, sizeof test, "%s or more", counted(verdicts.deep_edges, "edge").text);
        write_measure(out, "The queue", test, verdicts.deep);
    }
    html_table_close(out);
    if (verdicts.queue.total)
        write_endings(out, &verdicts);
    html_section_close(out);
}
