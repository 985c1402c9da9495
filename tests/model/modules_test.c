#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/modules.h"
#include "playground.h"

TestSuite(modules, .init = playground_enter, .fini = playground_leave);

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct module_filter no_filter;

// Judges the sample library under the name `path`, or what is there already.
static bool is_traced(const char *path, enum module_role role, struct module_filter filter)
{
    if (!exists(path))
        shell("install -D '%s/libsample.so' '%s'", SAMPLES, path);
    struct module_list list = {.filter = filter};
    struct error error;
    const struct module *module = module_list_add(&list, path, role, &error);
    cr_assert(module, "%s", error.message);
    bool traced = module->traced;
    cr_expect_eq(traced, !module->why_not);
    module_list_close(&list);
    return traced;
}

Test(modules, the_run_time_is_not_traced)
{
    const char *names[] = {
        "libc.so.6",
        "libc-2.31.so",
        "libc.so",
        "libm.so.6",
        "libpthread.so.0",
        "libnss_files.so.2",
        "libstdc++.so.6.0.30",
        "libc++abi.so.1.0",
        "libgcc_s-12-20220819.so.1",
        "libasan.so.8.0.0",
        "gconv/UTF-16.so",
        "libclang_rt.asan-x86_64.so",
        "ld-linux-x86-64.so.2",
        "ld-musl-x86_64.so.1",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_not(is_traced(names[i], MODULE_LIBRARY, no_filter), "%s", names[i]);
    cr_expect_not(is_traced("any-name", MODULE_LOADER, no_filter));
    shell("sed 's/libsample.so.1/libc.so.666666/' '%s/libsample.so' > renamed", SAMPLES);
    cr_expect_not(is_traced("renamed", MODULE_LIBRARY, no_filter));
}

Test(modules, look_alikes_are)
{
    const char *names[] = {
        "libctf.so.0",           "libcrypto.so.3", "libmagic.so.1",
        "libc-client.so.2007e",  "libnss3.so",     "librtmp.so.1",
        "libbfd-2.40-system.so", "libm17n.so.0",   "libdlt.so.2",
        "libutil-extra.so.1",    "ldap.so",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect(is_traced(names[i], MODULE_LATE_LIBRARY, no_filter), "%s", names[i]);
    cr_expect(is_traced("ld", MODULE_EXECUTABLE, no_filter));
}

Test(modules, a_very_large_library_is_left_out_only_if_late)
{
    shell("cp '%s/libsample.so' big.so; truncate -s 16M big.so", SAMPLES);
    cr_expect(is_traced("big.so", MODULE_LATE_LIBRARY, no_filter));
    shell("truncate -s +1 big.so");
    cr_expect_not(is_traced("big.so", MODULE_LATE_LIBRARY, no_filter));
    cr_expect(is_traced("big.so", MODULE_LIBRARY, no_filter));
}

Test(modules, globs_override_the_defaults)
{
    struct module_filter by_name = {.trace = GLOBS("other", "libc.*")};
    cr_expect(is_traced("libc.so.6", MODULE_LIBRARY, by_name));
    cr_expect_not(is_traced("program", MODULE_EXECUTABLE, by_name));

    struct module_filter by_soname = {.trace = GLOBS("libsample.so.1"), .skip = GLOBS("*/x/*")};
    cr_expect(is_traced("y/a.so", MODULE_LIBRARY, by_soname));
    cr_expect_not(is_traced("x/a.so", MODULE_LIBRARY, by_soname));

    struct module_filter without_slash = {.skip = GLOBS("*truzz-test*")};
    cr_expect(is_traced("a.so", MODULE_LIBRARY, without_slash));
}

Test(modules, a_file_is_listed_once_under_its_real_name)
{
    shell("cp '%s/libsample.so' real.so; ln -s real.so link.so; echo > text", SAMPLES);
    struct module_list list = {0};
    struct error error;
    cr_assert(module_list_add(&list, "/bin/true", MODULE_EXECUTABLE, &error));
    struct module *module = module_list_add(&list, "link.so", MODULE_LIBRARY, &error);
    cr_assert(module);
    cr_expect_str_eq(module->name, "real.so");
    cr_expect_eq(module_list_add(&list, "real.so", MODULE_LATE_LIBRARY, &error), module);
    cr_expect(module->index == 1 && module->role == MODULE_LIBRARY);

    cr_expect_null(module_list_add(&list, "absent", MODULE_LIBRARY, &error));
    cr_expect_null(module_list_add(&list, "text", MODULE_LIBRARY, &error));
    cr_expect_eq(list.count, 2);
    module_list_close(&list);
}
