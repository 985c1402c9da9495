// Matrix products by OpenBLAS. It is loaded on demand, so that only its users pay for it.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct blas {
    void *library;
    void (*sgemm)(int layout, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                  const float *a, int stride_a, const float *b, int stride_b, float beta, float *c,
                  int stride_c);
};

// Stored row by row, unless `transposed`.
struct matrix {
    float *cells;
    uint32_t rows, columns;
    bool transposed;
};

// The library starts no threads. Closing a zeroed struct does nothing.
bool blas_open(struct blas *blas, struct error *error);
void blas_close(struct blas *blas);

static inline struct matrix transpose(struct matrix matrix)
{
    return (struct matrix){matrix.cells, matrix.columns, matrix.rows, !matrix.transposed};
}

// Writes a × b to `product`, row by row.
void blas_multiply(const struct blas *blas, struct matrix a, struct matrix b, float *product);
