// What a campaign's state looks like: as a full screen, as one line, and as a closing summary.
#pragma once

#include "campaign/display.h"
#include "cli/screen/canvas.h"
#include "store/history.h"

// All text in it is printable.
struct dashboard {
    const char *title, *subtitle;
    const struct fuzzer_stats *stats;
    const struct history *history;
    char *const *notes; // recent log lines, the oldest first
    size_t note_count;
    bool unicode;                     // the terminal has lines and blocks
    const struct worker_row *workers; // under -j
    size_t worker_count;
};

// All of it fits 80 by 24. A smaller canvas gets the figures that matter most.
void dashboard_draw(const struct dashboard *dashboard, struct canvas *canvas);

void dashboard_log_progress(const struct fuzzer_stats *stats, const struct history *history,
                            const struct log *log);

// `ending` says why the campaign ended, and `path` is its directory.
void dashboard_log_summary(const struct fuzzer_stats *stats, const char *ending, const char *path,
                           const struct log *log);
