// How closely two series of numbers go together: 1 in step, 0 unrelated, -1 opposed. Both give NAN
// if either series is constant, as one of fewer than two numbers is.
#pragma once

#include <stddef.h>

double correlation_pearson(const double *x, const double *y, size_t count);

// Of the numbers' places in order, where equal numbers share the mean of their places.
double correlation_spearman(const double *x, const double *y, size_t count);
