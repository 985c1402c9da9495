#include "cli/screen/dashboard.h"

#include <stdarg.h>
#include <sys/param.h>

#include "base/figures.h"
#include "base/memory.h"
#include "fuzz/feedbacks/changes.h"
#include "store/names.h"
#include "store/records.h"

enum {
    LABEL_WIDTH = 13,      // columns
    PANEL_MIN_WIDTH = 34,  // columns; two panels stand side by side if both get this
    PANEL_GAP = 3,         // columns between them
    ROOMY_ROWS = 24,       // from here up there are charts and blank lines
    PANELS_OF_TOTALS = 4,  // under -j; the workers take the place of the others
    LOG_MIN_ROWS = 2,      // that the workers leave
    RATE_WINDOW_MS = 3000, // steadies the rate, yet follows a change of stage
    STABLE_PERCENT = 99,   // below this, feedback is noisy enough to point out
};

// Draws one panel, line by line.
struct pen {
    const struct dashboard *board;
    struct canvas *canvas;
    int x, y, width;
};

static void heading(struct pen *pen, const char *title)
{
    canvas_fill(pen->canvas, pen->x, pen->y, pen->width, STYLE_FAINT,
                pen->board->unicode ? "─" : "-");
    canvas_put(pen->canvas, pen->x, pen->y, pen->width, STYLE_ACCENT, title);
    canvas_put(pen->canvas, pen->x + text_width(title), pen->y++, 1, STYLE_PLAIN, " ");
}

// A label, its value, and a remark that is left out if it does not fit.
__attribute__((format(printf, 5, 6))) static void line(struct pen *pen, const char *label,
                                                       enum style style, const char *value,
                                                       const char *format, ...)
{
    char remark[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remark, sizeof remark, format, arguments);
    va_end(arguments);

    int x = pen->x + LABEL_WIDTH, end = pen->x + pen->width;
    canvas_put(pen->canvas, pen->x, pen->y, pen->width, STYLE_PLAIN, label);
    canvas_put(pen->canvas, x, pen->y, end - x, style, value);
    x += text_width(value) + 2;
    if (x + text_width(remark) <= end)
        canvas_put(pen->canvas, x, pen->y, end - x, STYLE_FAINT, remark);
    pen->y++;
}

// One bar for each of the last seconds, the newest on the right, scaled to the tallest.
static void chart(struct pen *pen, enum style style,
                  double (*measure)(struct moment, struct moment))
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    if (pen->canvas->rows < ROOMY_ROWS)
        return;
    const struct moment *moments = pen->board->history->moments;
    int count = (int)pen->board->history->count;
    int first = count > pen->width ? count - pen->width : 1;

    double tallest = 0;
    for (int i = first; i < count; i++)
        if (measure(moments[i - 1], moments[i]) > tallest)
            tallest = measure(moments[i - 1], moments[i]);
    const char *const *bars = pen->board->unicode ? blocks : marks;
    canvas_fill(pen->canvas, pen->x, pen->y, pen->width, STYLE_FAINT, bars[0]);
    for (int i = first; i < count; i++) {
        double value = measure(moments[i - 1], moments[i]);
        if (value > 0)
            canvas_put(pen->canvas, pen->x + pen->width - (count - i), pen->y, 1, style,
                       bars[1 + (int)(value / tallest * 6)]);
    }
    pen->y++;
}

static double edges_between(struct moment from, struct moment to)
{
    return (double)to.edges - from.edges;
}

static struct figure figure_percent(double percent)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.2f%%", percent);
    return figure;
}

static void coverage_panel(struct pen *pen, const struct fuzzer_stats *stats)
{
    const struct history *history = pen->board->history;
    uint32_t before = history->count ? history->moments[0].edges : stats->edges_found;
    heading(pen, "Coverage");
    chart(pen, STYLE_GOOD, edges_between);
    line(pen, "edges", STYLE_STRONG, figure_count(stats->edges_found).text, "+%s/min",
         figure_count(stats->edges_found > before ? stats->edges_found - before : 0).text);
    line(pen, "last find", stats->is_stalled ? STYLE_WARNING : STYLE_STRONG,
         figure_age(stats->last_find_ms, stats->elapsed_ms, "none yet").text, "%s",
         stats->is_stalled ? "stalled" : "");
    line(pen, "stability", stability(stats) < STABLE_PERCENT ? STYLE_WARNING : STYLE_STRONG,
         figure_percent(stability(stats)).text, "%s edges vary",
         figure_count(stats->edges_variable).text);
}

static void speed_panel(struct pen *pen, const struct fuzzer_stats *stats)
{
    const struct history *history = pen->board->history;
    struct figure timeout;
    snprintf(timeout.text, sizeof timeout.text, "%u ms", stats->timeout_ms);
    heading(pen, "Speed");
    chart(pen, STYLE_ACCENT, rate_between);
    line(pen, "per second", STYLE_STRONG,
         figure_count((uint64_t)history_rate(history, RATE_WINDOW_MS)).text, "mean %s",
         figure_count((uint64_t)rate_between((struct moment){0}, history->now)).text);
    if (stats->lost_runs)
        line(pen, "executions", STYLE_WARNING, figure_count(stats->execs).text, "%s lost",
             figure_count(stats->lost_runs).text);
    else
        line(pen, "executions", STYLE_STRONG, figure_count(stats->execs).text, "%s", "");
    line(pen, "time-out", STYLE_STRONG, timeout.text, "hit %s times",
         figure_count(stats->timed_out_runs).text);
}

static void findings_panel(struct pen *pen, const struct fuzzer_stats *stats)
{
    heading(pen, "Findings");
    line(pen, "bugs", stats->bugs ? STYLE_ALARM : STYLE_STRONG, figure_count(stats->bugs).text,
         "%s", stats->bugs ? "distinct" : "");
    if (stats->unconfirmed_crashes)
        line(pen, "crashes", STYLE_WARNING, figure_count(stats->crashes).text, "%s unconfirmed",
             figure_count(stats->unconfirmed_crashes).text);
    else
        line(pen, "crashes", STYLE_STRONG, figure_count(stats->crashes).text, "%s",
             stats->crashes ? figure_age(stats->last_crash_ms, stats->elapsed_ms, "none yet").text
                            : "");
    line(pen, "hangs", stats->hangs ? STYLE_WARNING : STYLE_STRONG, figure_count(stats->hangs).text,
         "%s",
         stats->hangs ? figure_age(stats->last_hang_ms, stats->elapsed_ms, "none yet").text : "");
}

static void corpus_panel(struct pen *pen, const struct fuzzer_stats *stats)
{
    heading(pen, "Corpus");
    line(pen, "entries", STYLE_STRONG, figure_count(stats->corpus_count).text, "%s favoured",
         figure_count(stats->corpus_favoured).text);
    line(pen, "pending", STYLE_STRONG, figure_count(stats->pending_total).text, "%s favoured",
         figure_count(stats->pending_favoured).text);
    line(pen, "cycles", STYLE_STRONG, figure_count(stats->cycles).text, "depth %u",
         stats->max_depth);
}

static void work_panel(struct pen *pen, const struct fuzzer_stats *stats)
{
    heading(pen, "Now");
    line(pen, "stage", STYLE_STRONG, stats->stage ? stats->stage : "", "%s", "");
    line(pen, "entry", STYLE_STRONG,
         stats->current_entry == NO_ENTRY ? "none" : figure_count(stats->current_entry).text,
         "rank %s", figure_count(stats->current_rank).text);
}

static void analysis_panel(struct pen *pen, const struct fuzzer_stats *stats)
{
    double share = stats->bytes_analysed
                       ? 100 * (double)stats->bytes_protected / (double)stats->bytes_analysed
                       : 0;
    heading(pen, "Byte analysis");
    line(pen, "entries", STYLE_STRONG, figure_count(stats->entries_analysed).text, "%s bytes",
         figure_count(stats->bytes_analysed).text);
    line(pen, "protected", STYLE_STRONG, figure_percent(share).text, "%s bytes",
         figure_count(stats->bytes_protected).text);
}

static void changes_panel(struct pen *pen, const struct fuzzer_stats *stats)
{
    heading(pen, "Changed code reached");
    line(pen, "blocks", STYLE_STRONG, figure_count(stats->changed.blocks_reached).text, "of %s",
         figure_count(stats->changed.blocks).text);
    line(pen, "functions", STYLE_STRONG, figure_count(stats->changed.functions_reached).text,
         "of %s", figure_count(stats->changed.functions).text);
}

static void draw_worker(struct pen *pen, const struct worker_row *worker)
{
    char text[256];
    const struct fuzzer_stats *stats = &worker->stats;
    snprintf(text, sizeof text, "%-14.14s %-11s %9s/s %8s edges %7s found  %s", worker->name,
             worker->strategy, figure_count(worker->rate).text,
             figure_count(stats->edges_found).text, figure_count(stats->corpus_found).text,
             worker->running && stats->stage ? stats->stage : "stopped");
    canvas_put(pen->canvas, pen->x, pen->y++, pen->width,
               worker->running ? STYLE_PLAIN : STYLE_WARNING, text);
}

// As many as fit above the log. Returns the first row below them.
static int draw_workers(const struct dashboard *board, struct canvas *canvas, int top)
{
    struct pen pen = {board, canvas, 1, top, canvas->columns - 2};
    unsigned running = 0, restarts = 0;
    for (size_t i = 0; i < board->worker_count; i++) {
        running += board->workers[i].running;
        restarts += board->workers[i].restarts;
    }
    char title[80];
    snprintf(title, sizeof title, "Workers: %u of %zu running, restarts: %u", running,
             board->worker_count, restarts);
    heading(&pen, title);
    for (size_t i = 0; i < board->worker_count && pen.y < canvas->rows - LOG_MIN_ROWS; i++)
        draw_worker(&pen, &board->workers[i]);
    return pen.y;
}

// Returns the first row below the panels.
static int draw_panels(const struct dashboard *board, struct canvas *canvas, int top)
{
    static void (*const panels[])(struct pen *, const struct fuzzer_stats *) = {
        coverage_panel, speed_panel, findings_panel, corpus_panel, work_panel, analysis_panel,
    };
    int inner = canvas->columns - 2;
    int across = inner >= 2 * PANEL_MIN_WIDTH + PANEL_GAP ? 2 : 1;
    int width = (inner - (across - 1) * PANEL_GAP) / across;
    int count = board->workers ? PANELS_OF_TOTALS : (int)COUNT_OF(panels);
    for (int i = 0, bottom = top; i < count; i++) {
        struct pen pen = {board, canvas, 1 + i % across * (width + PANEL_GAP), top, width};
        bool shows_changes = i == count - 1 && board->stats->changed.blocks;
        (shows_changes ? changes_panel : panels[i])(&pen, board->stats);
        bottom = MAX(bottom, pen.y);
        if (i % across == across - 1)
            top = bottom + (canvas->rows >= ROOMY_ROWS);
    }
    return board->workers ? draw_workers(board, canvas, top) : top;
}

// How many characters of the text go on one row: whole words, if any fit.
static int row_length(const char *text, int width)
{
    int length = 0, after_space = 0;
    for (; *text; text++) {
        length += (*text & 0xc0) != 0x80;
        if (*text == ' ')
            after_space = length;
        if (length > width)
            return after_space ? after_space : width;
    }
    return length;
}

// Draws a note, wrapped, and returns the number of rows that it takes.
static int put_note(const struct pen *pen, int y, const char *text)
{
    int rows = 0;
    for (; *text; rows++)
        text = canvas_put(pen->canvas, pen->x, y + rows, row_length(text, pen->width), STYLE_FAINT,
                          text);
    return rows;
}

// As many of the latest notes as fit.
static void draw_notes(const struct dashboard *board, struct canvas *canvas, int top)
{
    struct pen pen = {board, canvas, 1, top, canvas->columns - 2};
    if (pen.width < 1 || top + 1 >= canvas->rows || board->note_count == 0)
        return;
    heading(&pen, "Log");

    size_t first = board->note_count;
    for (int room = canvas->rows - pen.y; first > 0; first--) {
        room -= put_note(&pen, canvas->rows, board->notes[first - 1]); // measured out of sight
        if (room < 0 && first < board->note_count)
            break;
    }
    for (size_t i = first; i < board->note_count; i++)
        pen.y += put_note(&pen, pen.y, board->notes[i]);
}

void dashboard_draw(const struct dashboard *dashboard, struct canvas *canvas)
{
    static const char brand[] = " truzz-pt ", hint[] = "Ctrl-C stops";
    struct figure elapsed = figure_duration(dashboard->stats->elapsed_ms);
    int title_x = text_width(brand) + 1, clock_x = canvas->columns - 1 - text_width(elapsed.text);
    canvas_put(canvas, 0, 0, canvas->columns, STYLE_BANNER, brand);
    canvas_put(canvas, title_x, 0, clock_x - 2 - title_x, STYLE_STRONG, dashboard->title);
    canvas_put(canvas, clock_x, 0, canvas->columns, STYLE_STRONG, elapsed.text);

    int top = 1;
    if (canvas->rows >= ROOMY_ROWS) {
        int hint_x = canvas->columns - 1 - text_width(hint);
        canvas_put(canvas, 1, 1, hint_x - 3, STYLE_FAINT, dashboard->subtitle);
        canvas_put(canvas, hint_x, 1, canvas->columns, STYLE_FAINT, hint);
        top = 3;
    }
    draw_notes(dashboard, canvas, draw_panels(dashboard, canvas, top));
}

void dashboard_log_progress(const struct fuzzer_stats *stats, const struct history *history,
                            const struct log *log)
{
    const struct progress *progress = &stats->progress;
    if (progress->total) {
        log_note(log, "%s: %s of %s, edges %s", progress->task, figure_count(progress->done).text,
                 figure_count(progress->total).text, figure_count(stats->edges_found).text);
        return;
    }
    char changed[64] = "";
    if (stats->changed.blocks)
        snprintf(changed, sizeof changed, ", changed blocks %u of %u",
                 stats->changed.blocks_reached, stats->changed.blocks);
    log_note(log, "[%s] execs %s (%s/s), edges %s, corpus %s, crashes %u, hangs %u, bugs %u%s%s",
             figure_duration(stats->elapsed_ms).text, figure_count(stats->execs).text,
             figure_count((uint64_t)history_rate(history, RATE_WINDOW_MS)).text,
             figure_count(stats->edges_found).text, figure_count(stats->corpus_count).text,
             stats->crashes, stats->hangs, stats->bugs, changed,
             stats->is_stalled ? ", stalled" : "");
}

void dashboard_log_summary(const struct fuzzer_stats *stats, const char *ending, const char *path,
                           const struct log *log)
{
    struct moment end = {.ms = stats->elapsed_ms, .execs = stats->execs};
    log_note(log, "%s after %s and %s executions (%s/s)", ending,
             figure_duration(stats->elapsed_ms).text, figure_count(stats->execs).text,
             figure_count((uint64_t)rate_between((struct moment){0}, end)).text);
    log_note(log, "  %-12s %s, stability %.2f%%", "edges", figure_count(stats->edges_found).text,
             stability(stats));
    if (stats->changed.blocks)
        log_note(log, "  %-12s %s", "changed code", changes_summary(stats->changed).text);
    if (stats->is_stalled)
        log_note(log, "  %-12s `truzz-pt status` on the folder says what holds it back", "stalled");

    const struct {
        const char *label;
        enum finding_kind kind;
        uint32_t count;
    } saved[] = {
        {"corpus", FINDING_QUEUE, stats->corpus_count},
        {"crashes", FINDING_CRASH, stats->crashes},
        {"hangs", FINDING_HANG, stats->hangs},
        {"unconfirmed", FINDING_UNCONFIRMED_CRASH, stats->unconfirmed_crashes},
    };
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        if (saved[i].count)
            log_note(log, "  %-12s %s in %s/%s", saved[i].label, figure_count(saved[i].count).text,
                     path, finding_folder(saved[i].kind));
        else if (saved[i].kind != FINDING_UNCONFIRMED_CRASH)
            log_note(log, "  %-12s none", saved[i].label);
    }
    if (stats->crashes)
        log_note(log, "  %-12s %s distinct; `truzz-pt triage` on that folder describes each",
                 "bugs", figure_count(stats->bugs).text);
    if (stats->lost_runs)
        log_note(log, "  %-12s %s runs gave no result", "lost",
                 figure_count(stats->lost_runs).text);
}
