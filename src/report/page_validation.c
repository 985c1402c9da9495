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
        verdicts->queue.total++;
    }
    qsort(verdicts->endings, ENDINGS, sizeof *verdicts->endings, by_inputs);
}

void page_validation_tile(FILE *out, const struct report *report)
{
    html_tile(out, "Pass validation", percentage(rerun_passed(&report->rerun)).text,
              report->rerun.junk.is_accepted ? "the target takes junk too"
                                             : "of the queue, by path");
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
    html_section_open(out, "validation", "Validation",
                      "Junk fails the target's first checks, so an input passes if its path goes "
                      "well beyond those of junk. "
                      "The exit status is a second opinion, though some targets exit with 0 "
                      "whatever they are given.");
    if (report->rerun.junk.is_accepted)
        fputs("<p class=faint>This target works through junk and exits with 0, so paths cannot "
              "tell.</p>\n",
              out);
    html_table_open(out, "Inputs|Test|>Pass|>Share");
    struct ratio passed = rerun_passed(&report->rerun);
    if (passed.total) {
        char test[64];
        snprintf(test, sizeof test, "%u or more edges that no junk has",
                 junk_threshold(&report->rerun.junk));
        write_measure(out, "The queue", test, passed);
    }
    if (verdicts.executions.total)
        write_measure(out, "All that the campaign ran to an exit", "exit status 0",
                      verdicts.executions);
    write_measure(out, "The queue", "exit status 0", verdicts.queue);
    html_table_close(out);
    if (verdicts.queue.total)
        write_endings(out, &verdicts);
    html_section_close(out);
}
