#include "tests/harness/support.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "base/memory.h"
#include "model/image.h"

const char *guest(const char *name)
{
    static char paths[8][PATH_MAX];
    static size_t count;
    char *path = paths[count++ % COUNT_OF(paths)];
    snprintf(path, PATH_MAX, HARNESS_GUESTS "/%s", name);
    if (access(path, F_OK) != 0)
        cr_skip_test("this machine lacks the compiler for %s", name);
    return path;
}

uint64_t guest_address(const char *name, const char *symbol)
{
    struct image image;
    struct error error;
    cr_assert(image_open(&image, guest(name), &error), "%s", error.message);
    uint64_t address = image_function(&image, symbol);
    image_close(&image);
    cr_assert_neq(address, 0, "%s has no %s", name, symbol);
    return address;
}
