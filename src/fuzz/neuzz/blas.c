#include "fuzz/neuzz/blas.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/memory.h"

// From the CBLAS standard.
enum {
    ROW_MAJOR = 101,
    AS_IT_IS = 111,
    TRANSPOSED = 112,
};

// OpenBLAS picks its kernels by CPU model, and gives a model that is newer than itself the slowest
// ones. Features say more. NULL leaves the choice to it.
static const char *fitting_kernels(void)
{
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return "SkylakeX";
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? "Haswell" : NULL;
}

// Sets or unsets a variable, and returns a copy of what it was, or NULL.
static char *exchange_variable(const char *name, const char *value)
{
    const char *old = getenv(name);
    char *copy = old ? format_string("%s", old) : NULL;
    if (value)
        setenv(name, value, true);
    else
        unsetenv(name);
    return copy;
}

// The library reads its settings as it loads. Targets must not inherit them.
static void *load_library(void)
{
    const char *kernels = getenv("OPENBLAS_CORETYPE");
    const char *const settings[][2] = {
        {"OPENBLAS_CORETYPE", kernels ? kernels : fitting_kernels()},
        {"OPENBLAS_NUM_THREADS", "1"},
        {"OMP_NUM_THREADS", "1"},
    };
    char *saved[COUNT_OF(settings)];
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        saved[i] = exchange_variable(settings[i][0], settings[i][1]);
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NODELETE);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        free(exchange_variable(settings[i][0], saved[i]));
        free(saved[i]);
    }
    return library;
}

bool blas_open(struct blas *blas, struct error *error)
{
    *blas = (struct blas){.library = load_library()};
    if (blas->library)
        blas->sgemm = dlsym(blas->library, "cblas_sgemm");
    if (blas->sgemm)
        return true;
    error_set(error,
              "cannot load OpenBLAS (%s); install libopenblas0-serial, or use another --host",
              dlerror());
    blas_close(blas);
    return false;
}

void blas_close(struct blas *blas)
{
    if (blas->library)
        dlclose(blas->library);
    *blas = (struct blas){0};
}

static int form(struct matrix matrix)
{
    return matrix.transposed ? TRANSPOSED : AS_IT_IS;
}

static int stride(struct matrix matrix)
{
    return (int)(matrix.transposed ? matrix.rows : matrix.columns);
}

void blas_multiply(const struct blas *blas, struct matrix a, struct matrix b, float *product)
{
    blas->sgemm(ROW_MAJOR, form(a), form(b), (int)a.rows, (int)b.columns, (int)a.columns, 1,
                a.cells, stride(a), b.cells, stride(b), 0, product, (int)b.columns);
}
