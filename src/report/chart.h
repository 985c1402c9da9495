// A series over time, as inline SVG that stretches to its column and keeps its labels' size.
#pragma once

#include <stdint.h>
#include <stdio.h>

struct chart {
    const char *title;
    const double *values; // at even steps from 0 to `seconds`; none is negative
    const double *events; // likewise, or NULL: the curve gets a dot wherever this rises
    const char *event_name;
    size_t count;     // at least 2
    uint64_t seconds; // at least 1
};

void chart_write(FILE *out, const struct chart *chart);
