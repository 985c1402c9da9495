#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/figures.h"
#include "base/text.h"
#include "triage/triage_print.h"

enum {
    SHOWN_FRAMES = 16, // of a backtrace
    SHOWN_TURNS = 8,   // frames, of a recursion
    SHOWN_ORIGINS = 6, // frames, of where a block was allocated or freed
    SHOWN_FILES = 10,  // of any other list
};

static void put_text(FILE *out, const char *before, const char *text)
{
    char *printable = text_printable(text);
    fprintf(out, "%s%s", before, printable);
    free(printable);
}

void triage_print_frames(FILE *out, const char *heading, const struct frame_list *frames,
                         size_t limit)
{
    limit += frames->culprit;
    for (size_t i = 0; i < frames->count && i < limit; i++) {
        const struct frame *frame = &frames->items[i];
        fprintf(out, "  %-12s%c #%-2zu ", i ? "" : heading, i == frames->culprit ? '>' : ' ', i);
        put_text(out, "", frame->module ? basename(frame->module) : "");
        fprintf(out, "%s0x%" PRIx64, frame->module ? "+" : "", frame->address);
        if (frame->function)
            put_text(out, " in ", frame->function);
        if (frame->file) {
            put_text(out, " at ", frame->file);
            fprintf(out, ":%d", frame->line);
        }
        fputs(frame->inlined ? " (inlined)\n" : "\n", out);
    }
    if (frames->count > limit)
        fprintf(out, "%16s...\n", "");
}

static void put_fault(FILE *out, const struct diagnosis *diagnosis)
{
    if (diagnosis->signal)
        fprintf(out, "  signal        %s (%s)\n", signal_name(diagnosis->signal).text,
                strsignal(diagnosis->signal));
    else if (diagnosis->by_checker)
        fputs("  signal        none natively; only the heap checker sees it\n", out);
    if (diagnosis_needs_schedule(diagnosis))
        fprintf(out,
                "  schedule      %" PRIu32
                ": it needs one order of the threads, which native runs may rarely take\n",
                diagnosis->schedule);
    if (diagnosis->has_address)
        fprintf(out, "  address       0x%" PRIx64 "%s\n", diagnosis->address,
                diagnosis->by_checker ? " (under the heap checker)" : "");
    if (*diagnosis->instruction)
        fprintf(out, "  instruction   %s\n", diagnosis->instruction);
    if (*diagnosis->detail)
        fprintf(out, "  detail        %s\n", diagnosis->detail);
}

static void put_dialogue(FILE *out, const char *text)
{
    for (const char *line = text; *line;) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "  %-14s%.*s\n", line == text ? "dialogue" : "", length, line);
        line += length + 1;
    }
}

static void put_bug(FILE *out, const struct bug *bug, size_t number)
{
    fprintf(out, "Bug %zu (%s): %s\n", number, bug->id, bug->title);
    fprintf(out, "  severity      %s\n", severity_name(bug->severity));
    if (bug_is_flaky(bug))
        fprintf(out, "  flaky         it came again in %u of %u runs\n", bug->repeats, bug->tries);
    put_fault(out, &bug->diagnosis);
    triage_print_frames(out, "backtrace", &bug->backtrace,
                        bug->diagnosis.kind == BUG_STACK_EXHAUSTION ? SHOWN_TURNS : SHOWN_FRAMES);
    triage_print_frames(out, "other thread", &bug->other_thread, SHOWN_ORIGINS);
    triage_print_frames(out, "freed", &bug->freed, SHOWN_ORIGINS);
    triage_print_frames(out, "allocated", &bug->allocated, SHOWN_ORIGINS);
    if (bug->dialogue)
        put_dialogue(out, bug->dialogue);

    fprintf(out, "  inputs        %zu", bug->input_count);
    put_text(out, bug->input_count == 1 ? ": " : ", such as ", bug->inputs[0]);
    if (bug_is_minimised(bug)) {
        put_text(out, "\n  minimised     ", bug->path);
        fprintf(out, " (%s, from %s)", figure_counted(bug->size, "byte").text,
                figure_count(bug->original_size).text);
    }
    fprintf(out, "\n  reproduce     %s\n", bug->command);
    if (bug->debug_command)
        fprintf(out, "  debug         %s\n", bug->debug_command);
    fputc('\n', out);
}

static void put_harmless(FILE *out, const struct triage *triage)
{
    fprintf(out, "No bug showed in %s:\n", figure_counted(triage->harmless_count, "input").text);
    for (size_t i = 0; i < triage->harmless_count && i < SHOWN_FILES; i++) {
        put_text(out, "  ", triage->harmless[i].path);
        fprintf(out, ": %s\n", triage->harmless[i].why);
    }
    if (triage->harmless_count > SHOWN_FILES)
        fputs("  ... (--json lists them all)\n", out);
    fputc('\n', out);
}

static void put_omissions(FILE *out, const struct omissions *omissions)
{
    fputs("Not examined:\n", out);
    for (size_t i = 0; i < omissions->count && i < SHOWN_FILES; i++) {
        put_text(out, "  ", omissions->items[i].path);
        fprintf(out, ": %s\n", omissions->items[i].why);
    }
    if (omissions->count > SHOWN_FILES)
        fputs("  ... (--json lists them all)\n", out);
    fputc('\n', out);
}

// A count of 0 is given only where it can be relied on.
static void put_verdict(FILE *out, const struct triage *triage)
{
    size_t omitted = triage->omissions.count, hangs = triage_hang_count(triage);
    struct figure inputs = figure_counted(triage->input_count, "input");
    struct figure bugs = figure_counted(triage->bug_count - hangs, "distinct bug");
    if (triage_lost_its_crashes(triage))
        fprintf(out, "Bugs unknown: the campaign's crashes did not come again (%zu tried)",
                triage->crash_count);
    else if (triage_reproduced_nothing(triage))
        fprintf(out, "None of the campaign's crashes comes again with this target (%zu tried)",
                triage->crash_count);
    else if (omitted && !triage->bug_count)
        fprintf(out, "Bugs unknown: %s examined", inputs.text);
    else if (hangs)
        fprintf(out, "%s and %s in %s", bugs.text, figure_counted(hangs, "hang").text, inputs.text);
    else
        fprintf(out, "%s in %s", bugs.text, inputs.text);
    if (omitted)
        fprintf(out, "; %zu %s not examined", omitted,
                omitted == 1 ? "file or folder was" : "files or folders were");
    fputc('\n', out);
}

// Lists the baseline's bugs that are fixed, or else those of which we cannot tell, and counts them.
// A folder has one for each of its files.
static size_t put_missed(FILE *out, const struct triage *triage, bool are_fixed)
{
    size_t count = 0;
    for (size_t i = 0; i < triage->baseline->count; i++) {
        const struct known_bug *known = &triage->baseline->bugs[i];
        const char *doubt = known_bug_doubt(known);
        if (!triage_misses(triage, known) || are_fixed != !doubt)
            continue;
        if (count++ == SHOWN_FILES && !*known->id)
            fprintf(out, "%13s... (--json lists them all)\n", "");
        if (count > SHOWN_FILES && !*known->id)
            continue;
        fprintf(out, "%13s%-13s%s", "", doubt ? "not seen" : "fixed", known->title);
        if (*known->id)
            fprintf(out, " (%s)", known->id);
        fprintf(out, "%s%s\n", doubt ? ": " : "", doubt ? doubt : "");
    }
    return count;
}

static void put_comparison(FILE *out, const struct triage *triage)
{
    size_t fresh = triage_count(triage, STANDING_NEW), fixed = put_missed(out, triage, true);
    size_t unknown = put_missed(out, triage, false);
    fprintf(out, "Against the baseline: %zu new, %zu still there, %zu fixed", fresh,
            triage_count(triage, STANDING_KNOWN), fixed);
    if (unknown)
        fprintf(out, ", %zu not seen", unknown);
    if (triage_count(triage, STANDING_NONE))
        fputs("; it says nothing of hangs", out);
    fputc('\n', out);
}

void triage_print_text(FILE *out, const struct triage *triage)
{
    for (size_t i = 0; i < triage->bug_count; i++)
        put_bug(out, &triage->bugs[i], i + 1);
    if (triage->harmless_count)
        put_harmless(out, triage);
    if (triage->omissions.count)
        put_omissions(out, &triage->omissions);

    put_verdict(out, triage);
    for (size_t i = 0; i < triage->bug_count; i++) {
        const struct bug *bug = &triage->bugs[i];
        static const char *const states[] = {"             ", "new          ", "still there  "};
        const char *state = triage->baseline ? states[bug->standing] : "";
        fprintf(out, "%3zu  %-6s  %s%s%s\n", i + 1, severity_name(bug->severity), state, bug->title,
                bug_is_flaky(bug) ? " (flaky)" : "");
    }
    if (triage->baseline)
        put_comparison(out, triage);
}
