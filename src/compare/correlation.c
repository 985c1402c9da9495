#include "compare/correlation.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/order.h"

// Asked outright, since rounding can leave a constant series with a trace of variance.
static bool varies(const double *values, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[0])
            return true;
    return false;
}

static double mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

double correlation_pearson(const double *x, const double *y, size_t count)
{
    if (!varies(x, count) || !varies(y, count))
        return NAN;
    double mean_x = mean(x, count), mean_y = mean(y, count), xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        double dx = x[i] - mean_x, dy = y[i] - mean_y;
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
    }
    return fmax(-1, fmin(1, xy / sqrt(xx * yy)));
}

struct item {
    double value;
    size_t index;
};

static int by_value(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return COMPARE(a->value, b->value);
}

static double *places_of(const double *values, size_t count)
{
    struct item *sorted = allocate(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct item){values[i], i};
    qsort(sorted, count, sizeof *sorted, by_value);

    double *places = allocate(count, sizeof *places);
    for (size_t first = 0, end = 0; first < count; first = end) {
        do
            end++;
        while (end < count && sorted[end].value == sorted[first].value);
        for (size_t i = first; i < end; i++)
            places[sorted[i].index] = (double)(first + end - 1) / 2;
    }
    free(sorted);
    return places;
}

double correlation_spearman(const double *x, const double *y, size_t count)
{
    double *places_x = places_of(x, count), *places_y = places_of(y, count);
    double result = correlation_pearson(places_x, places_y, count);
    free(places_x);
    free(places_y);
    return result;
}
