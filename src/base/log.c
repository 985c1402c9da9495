#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static void drop_line(void *context, const char *line)
{
    (void)context, (void)line;
}

const struct log silent_log = {.write = drop_line};

void log_note(const struct log *log, const char *format, ...)
{
    char raw[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    char *line = text_printable(raw);
    if (log->write)
        log->write(log->context, line);
    else
        fprintf(stderr, "truzz-pt: %s\n", line);
    free(line);
}
