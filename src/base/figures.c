#include "base/figures.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct figure figure_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {0};
    char *end = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return figure;
}

struct figure figure_counted(uint64_t count, const char *noun)
{
    struct figure figure = figure_count(count);
    size_t length = strlen(figure.text);
    const char *ending = count == 1 ? "" : noun[strlen(noun) - 1] == 'h' ? "es" : "s";
    snprintf(figure.text + length, sizeof figure.text - length, " %s%s", noun, ending);
    return figure;
}

struct figure figure_duration(uint64_t ms)
{
    uint64_t seconds = ms / 1000, minutes = seconds / 60, hours = minutes / 60, days = hours / 24;
    struct figure figure;
    size_t room = sizeof figure.text;
    if (days)
        snprintf(figure.text, room, "%" PRIu64 "d %02" PRIu64 "h", days, hours % 24);
    else if (hours)
        snprintf(figure.text, room, "%" PRIu64 "h %02" PRIu64 "m", hours, minutes % 60);
    else if (minutes)
        snprintf(figure.text, room, "%" PRIu64 "m %02" PRIu64 "s", minutes, seconds % 60);
    else
        snprintf(figure.text, room, "%" PRIu64 "s", seconds);
    return figure;
}

struct figure figure_age(uint64_t then_ms, uint64_t now_ms, const char *never)
{
    struct figure figure;
    if (then_ms)
        snprintf(figure.text, sizeof figure.text, "%.20s ago",
                 figure_duration(now_ms > then_ms ? now_ms - then_ms : 0).text);
    else
        snprintf(figure.text, sizeof figure.text, "%s", never);
    return figure;
}
