#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "report/page.h"

enum {
    BUGS_OPEN = 1,     // that are unfolded from the start
    FRAMES_SHOWN = 16, // of a stack
    PATHS_SHOWN = 10,  // of a list of files
    SYMBOL_MAX_BYTES = 200,
};

static void write_stack(FILE *out, const char *title, const struct frame_list *frames)
{
    if (!frames->count)
        return;
    html_print(out, "<dt>%s<dd><pre>", title);
    for (size_t i = 0; i < MIN(frames->count, FRAMES_SHOWN); i++) {
        const struct frame *frame = &frames->items[i];
        fprintf(out, "<span class=%s>#%-2zu ", i == frames->culprit ? "culprit" : "frame", i);
        html_print(out, "%s%s0x%" PRIx64, frame->module ? basename(frame->module) : "",
                   frame->module ? "+" : "", frame->address);
        if (frame->function) {
            fputs("  ", out);
            page_clipped(out, frame->function, SYMBOL_MAX_BYTES);
        }
        if (frame->file)
            html_print(out, "  %s:%d", frame->file, frame->line);
        fputs(frame->inlined ? " (inlined)</span>\n" : "</span>\n", out);
    }
    fputs(frames->count > FRAMES_SHOWN ? "&hellip;</pre>\n" : "</pre>\n", out);
}

static void write_ending(FILE *out, const struct diagnosis *diagnosis)
{
    if (diagnosis_needs_schedule(diagnosis))
        fprintf(out, "<dt>Under schedule %" PRIu32 "<dd>", diagnosis->schedule);
    else
        fputs("<dt>Native run<dd>", out);
    if (diagnosis->signal)
        html_print(out, "dies by %s", signal_name(diagnosis->signal).text);
    else if (diagnosis->by_checker)
        fputs("ends without a crash; the heap checker found the bug", out);
    else if (bug_kind_hangs(diagnosis->kind))
        fputs("does not end", out);
    else if (diagnosis_is_flood(diagnosis))
        fputs("is stopped at the memory limit", out);
    else
        fputs("exits", out);
}

static void write_fault(FILE *out, const struct bug *bug)
{
    const struct diagnosis *diagnosis = &bug->diagnosis;
    write_ending(out, diagnosis);
    if (bug_is_flaky(bug))
        html_print(out, " <span class=warning>in %u of %u tries</span>", bug->repeats, bug->tries);
    if (diagnosis->has_address)
        html_print(out, "\n<dt>Address<dd><code>0x%" PRIx64 "</code>", diagnosis->address);
    if (diagnosis->instruction[0])
        html_print(out, "\n<dt>Instruction<dd><code>%s</code>", diagnosis->instruction);
    if (diagnosis->detail[0])
        html_print(out, "\n<dt>Detail<dd>%s", diagnosis->detail);
    fputc('\n', out);
}

static void write_dialogue(FILE *out, const char *text)
{
    char *lines = format_string("%s", text);
    fputs("<dt>Dialogue<dd><pre>", out);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && rest;)
        html_print(out, "%s\n", line);
    fputs("</pre>\n", out);
    free(lines);
}

static void write_bug(FILE *out, const struct report *report, const struct bug *bug, bool unfolded)
{
    const char *severity = severity_name(bug->severity);
    html_print(out, "<details class=bug%s><summary><span class=\"tag %s\">%s</span> <b>",
               unfolded ? " open" : "", severity, severity);
    page_clipped(out, bug->title, 2 * SYMBOL_MAX_BYTES);
    html_print(out, "</b> <small>%s &middot; %s", bug->id,
               figure_counted(bug->input_count, "input").text);
    html_print(out, " &middot; CWE-%u", bug_kind_cwe(bug->diagnosis.kind, bug->diagnosis.access));
    fputs(bug_is_flaky(bug) ? " &middot; flaky" : "", out);
    fputs("</small></summary>\n<dl>\n", out);

    write_fault(out, bug);
    write_stack(out, "Backtrace", &bug->backtrace);
    write_stack(out, "Other thread", &bug->other_thread);
    write_stack(out, "Freed at", &bug->freed);
    write_stack(out, "Allocated at", &bug->allocated);
    if (bug->dialogue)
        write_dialogue(out, bug->dialogue);
    html_print(out, "<dt>Reproduce<dd><pre class=command>%s</pre>\n", bug->command);
    fputs("<dt>Inputs<dd>", out);
    for (size_t i = 0; i < MIN(bug->input_count, PATHS_SHOWN); i++) {
        fputs(i ? ", " : "", out);
        page_input_name(out, report, bug->inputs[i]);
    }
    fputs(bug->input_count > PATHS_SHOWN ? ", &hellip;" : "", out);
    fputs("\n</dl></details>\n", out);
}

static void write_bugs(FILE *out, const struct report *report, struct bug_range range)
{
    for (size_t i = 0; i < range.count; i++)
        write_bug(out, report, &range.bugs[i], i < BUGS_OPEN);
}

static void write_harmless(FILE *out, const struct report *report)
{
    const struct triage *triage = report->triage;
    html_print(out, "<details><summary>%s showed no bug this time</summary>\n",
               figure_counted(triage->harmless_count, "saved input").text);
    html_table_open(out, "Input|What happened");
    for (size_t i = 0; i < MIN(triage->harmless_count, PATHS_SHOWN); i++) {
        fputs("<tr><td>", out);
        page_input_name(out, report, triage->harmless[i].path);
        html_print(out, "<td>%s\n", triage->harmless[i].why);
    }
    html_table_close(out);
    fputs("</details>\n", out);
}

void page_bugs(FILE *out, const struct report *report)
{
    const struct triage *triage = report->triage;
    size_t crashes = archive_crash_count(report->archive), unconfirmed = 0, hangs = 0;
    for (size_t i = 0; i < report->archive->count; i++) {
        unconfirmed += report->archive->instances[i].unconfirmed.count;
        hangs += report->archive->instances[i].hangs.count;
    }
    html_section_open(out, "bugs", "Bugs", NULL);
    if (crashes)
        fputs("<p class=lead>Saved crashes, run again and grouped by cause, the most severe first. "
              "<code>truzz-pt triage</code> also minimises an input for each.</p>\n",
              out);
    else if (report->archive->omissions.count)
        fputs("<p class=caveat>No crash lies in the folders that could be read.</p>\n", out);
    else
        fputs("<p class=faint>The campaign saved no crash.</p>\n", out);

    write_bugs(out, report, report_bugs(report, false));
    if (triage->harmless_count)
        write_harmless(out, report);
    if (unconfirmed)
        html_print(out,
                   "<p><code>unconfirmed/</code> holds %s that crashed only under tracing.</p>\n",
                   figure_counted(unconfirmed, "input").text);
    if (hangs && !triage->takes_hangs)
        html_print(out, "<p><code>hangs/</code> holds %s that ran past the time-out.</p>\n",
                   figure_counted(hangs, "input").text);
    html_section_close(out);
}

void page_hangs(FILE *out, const struct report *report)
{
    html_section_open(out, "hangs", "Hangs", NULL);
    fputs("<p class=lead>Inputs that outlast the time-out, run again and grouped by their loop or "
          "their wait. One may be only slow: <code>-t MS</code> waits longer.</p>\n",
          out);
    write_bugs(out, report, report_bugs(report, true));
    html_section_close(out);
}
