#include "report/chart.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/memory.h"
#include "html/html.h"

enum {
    MOST_TICKS = 5, // on either axis, after the one at 0; more would collide in a narrow window
    MINUTE = 60,
    HOUR = 3600,
    DAY = 86400,
};

// The least of 1, 2, 5, 10, 20... that covers `span` in MOST_TICKS steps.
static double round_step(double span)
{
    double step = 1;
    for (int i = 0; step * MOST_TICKS < span; i++)
        step *= i % 3 == 1 ? 2.5 : 2;
    return step;
}

static uint64_t time_step(uint64_t seconds)
{
    static const uint64_t steps[] = {1,           2,           5,          10,         15,
                                     30,          MINUTE,      2 * MINUTE, 5 * MINUTE, 10 * MINUTE,
                                     15 * MINUTE, 30 * MINUTE, HOUR,       2 * HOUR,   3 * HOUR,
                                     6 * HOUR,    12 * HOUR};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (seconds / steps[i] <= MOST_TICKS)
            return steps[i];
    return DAY * (uint64_t)round_step((double)seconds / DAY);
}

static void write_time_axis(FILE *out, uint64_t seconds)
{
    uint64_t step = time_step(seconds);
    uint64_t unit = step >= DAY ? DAY : step >= HOUR ? HOUR : step >= MINUTE ? MINUTE : 1;
    const char *name = unit == DAY ? "d" : unit == HOUR ? "h" : unit == MINUTE ? "min" : "s";
    for (uint64_t time = 0; time <= seconds; time += step)
        html_print(out, "<text x=\"%.1f%%\" y=100%% dy=18 text-anchor=middle>%" PRIu64 " %s</text>",
                   100 * (double)time / (double)seconds, time / unit, name);
}

// Returns the value at its top.
static double write_value_axis(FILE *out, double highest)
{
    double step = round_step(highest);
    int ticks = 1;
    while (ticks * step < highest)
        ticks++;
    double unit = step >= 5e5 ? 1e6 : step >= 500 ? 1e3 : 1;
    for (int i = 0; i <= ticks; i++) {
        double y = 100 - 100.0 * i / ticks;
        html_print(out,
                   "<line x2=100%% y1=\"%.1f%%\" y2=\"%.1f%%\"/>"
                   "<text x=-8 y=\"%.1f%%\" dy=4 text-anchor=end>%g%s</text>\n",
                   y, y, y, i * step / unit,
                   i == 0 || unit == 1 ? ""
                   : unit == 1e3       ? "k"
                                       : "M");
    }
    return ticks * step;
}

static void write_points(FILE *out, const struct chart *chart, double top)
{
    for (size_t i = 0; i < chart->count; i++)
        fprintf(out, " %zu,%.1f", i, 100 - 100 * chart->values[i] / top);
}

void chart_write(FILE *out, const struct chart *chart)
{
    size_t last = chart->count - 1;
    double highest = 0;
    for (size_t i = 0; i <= last; i++)
        highest = MAX(highest, chart->values[i]);

    html_print(out, "<figure><figcaption>%s", chart->title);
    if (chart->events && chart->events[last] > chart->events[0])
        html_print(out, " <small><span class=alarm>&#9679;</span> %s</small>", chart->event_name);
    html_print(out, "</figcaption>\n<svg role=img aria-label=\"%s, at most %.0f\">\n", chart->title,
               highest);
    double top = write_value_axis(out, highest);
    write_time_axis(out, chart->seconds);

    fprintf(out, "\n<svg viewBox=\"0 0 %zu 100\" preserveAspectRatio=none><polygon points=\"0,100",
            last);
    write_points(out, chart, top);
    fprintf(out, " %zu,100\"/>\n<polyline points=\"", last);
    write_points(out, chart, top);
    fputs("\"/></svg>\n", out);

    for (size_t i = 1; chart->events && i <= last; i++)
        if (chart->events[i] > chart->events[i - 1])
            fprintf(out, "<circle cx=\"%.1f%%\" cy=\"%.1f%%\" r=\"4\"/>",
                    100 * (double)i / (double)last, 100 - 100 * chart->values[i] / top);
    fputs("</svg></figure>\n", out);
}
