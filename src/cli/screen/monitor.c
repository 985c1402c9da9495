#include "cli/screen/monitor.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/redact.h"
#include "base/text.h"
#include "cli/screen/terminal.h"

enum {
    FRAME_MS = 250, // looks live, and takes no measurable time from fuzzing
    // Progress lines thin out as the campaign ages, so that a week's log stays small.
    FIRST_LINE_MS = 1000,
    LINE_MIN_MS = 2000,
    LINE_MAX_MS = 60000,
    LINE_AGE_SHARE = 4, // the pause is this fraction of the age, within those bounds
};

// Every line goes to the ordinary screen, where it is still found afterwards.
static void take_note(void *context, const char *line)
{
    struct monitor *monitor = context;
    terminal_restore();
    fprintf(stderr, "truzz-pt: %s\n", line);
    monitor->next_frame_ms = 0;

    if (monitor->note_count == MONITOR_NOTES) {
        free(monitor->notes[0]);
        memmove(monitor->notes, monitor->notes + 1, --monitor->note_count * sizeof(char *));
    }
    monitor->notes[monitor->note_count++] = format_string("%s", line);
}

static void draw(const struct monitor *monitor, const struct fuzzer_stats *stats)
{
    char *words = format_string("%s, %s", monitor->label, monitor->path);
    char *subtitle = text_printable(words);
    struct dashboard dashboard = {
        .title = monitor->title,
        .subtitle = subtitle,
        .stats = stats,
        .history = &monitor->history,
        .workers = monitor->display.workers,
        .worker_count = monitor->display.worker_count,
        .notes = monitor->notes,
        .note_count = monitor->note_count,
        .unicode = terminal_has_unicode(),
    };
    struct canvas canvas;
    terminal_open_canvas(&canvas);
    dashboard_draw(&dashboard, &canvas);
    terminal_show(&canvas);
    canvas_close(&canvas);
    free(subtitle);
    free(words);
}

static void label(struct display *self, const char *text)
{
    struct monitor *monitor = (struct monitor *)self;
    free(monitor->label);
    monitor->label = format_string("%s", text);
}

static void begin(struct display *self, const char *path)
{
    ((struct monitor *)self)->path = format_string("%s", path);
}

static void remember(struct history *history, const struct fuzzer_stats *stats)
{
    struct moment now = {stats->elapsed_ms, stats->execs, stats->edges_found};
    if (history->count == 0)
        history->start = now;
    history_add(history, now);
}

static void update(struct display *self, const struct fuzzer_stats *stats)
{
    struct monitor *monitor = (struct monitor *)self;
    bool has_begun = monitor->path;
    if (has_begun)
        remember(&monitor->history, stats);

    uint64_t now = (clock_micros() - monitor->opened_us) / 1000;
    if (monitor->has_screen && has_begun && terminal_is_ours()) {
        if (now >= monitor->next_frame_ms) {
            monitor->next_frame_ms = now + FRAME_MS;
            draw(monitor, stats);
        }
    } else if (now >= monitor->next_line_ms && (has_begun || stats->progress.total)) {
        monitor->next_line_ms = now + MIN(MAX(now / LINE_AGE_SHARE, LINE_MIN_MS), LINE_MAX_MS);
        dashboard_log_progress(stats, &monitor->history, &(struct log){0});
    }
}

void monitor_open(struct monitor *monitor, char *const *target, bool allow_screen)
{
    char *line = redact_line(target, NULL);
    *monitor = (struct monitor){
        .display = {{.write = take_note, .context = monitor}, label, begin, .update = update},
        .has_screen = allow_screen && terminal_is_capable(STDERR_FILENO),
        .title = text_printable(line),
        .opened_us = clock_micros(),
        .next_line_ms = FIRST_LINE_MS,
    };
    free(line);
}

void monitor_close(struct monitor *monitor)
{
    terminal_restore();
    for (size_t i = 0; i < monitor->note_count; i++)
        free(monitor->notes[i]);
    free(monitor->title);
    free(monitor->label);
    free(monitor->path);
}
