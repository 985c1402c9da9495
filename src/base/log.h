// One-line notices for the user. Whoever owns the terminal decides where they go.
#pragma once

struct log {
    // Receives each line, already printable and without a newline. NULL sends it to stderr.
    void (*write)(void *context, const char *line);
    void *context;
};

extern const struct log silent_log;

void log_note(const struct log *log, const char *format, ...) __attribute__((format(printf, 2, 3)));
