// Keeps the user informed during a campaign: a live screen on a terminal, else progress lines.
#pragma once

#include "campaign/display.h"
#include "cli/screen/dashboard.h"

enum {
    MONITOR_NOTES = 16 // log lines kept for the screen; more than a tall one usually has room for
};

// Until the campaign begins there are only progress lines, so that start-up messages stay in view.
struct monitor {
    struct display display; // its log goes to stderr, and the latest lines to the screen too
    bool has_screen;
    char *title, *label;
    char *path; // NULL until the campaign begins
    struct history history;
    char *notes[MONITOR_NOTES];
    size_t note_count;
    uint64_t opened_us, next_frame_ms, next_line_ms;
};

// The monitor must not move. `target` is TARGET ARGS.
void monitor_open(struct monitor *monitor, char *const *target, bool allow_screen);
// Gives the terminal back.
void monitor_close(struct monitor *monitor);
