#include "harness/lookup.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <criterion/criterion.h>

#include "tests/harness/support.h"

static struct module_list modules;

static void close_modules(void)
{
    module_list_close(&modules);
}

TestSuite(lookup, .fini = close_modules);

static void load(const char *path)
{
    struct error error;
    cr_assert(
        module_list_add(&modules, path, modules.count ? MODULE_LIBRARY : MODULE_EXECUTABLE, &error),
        "%s", error.message);
}

static struct found_function find(const char *name)
{
    struct found_function found;
    struct error error;
    cr_assert(lookup_function(&modules, "link", name, &found, &error), "%s", error.message);
    return found;
}

static void expect_found(const char *name, const char *module, const char *symbol)
{
    struct found_function found = find(name);
    cr_expect_str_eq(found.module->name, module, "%s", name);
    cr_expect_eq(found.address, guest_address(module, symbol), "%s", name);
}

static void expect_missing(const char *name, const char *words)
{
    struct found_function found;
    struct error error;
    cr_assert_not(lookup_function(&modules, "link", name, &found, &error), "%s", name);
    cr_expect(strstr(error.message, words) && strstr(error.message, "; "), "%s", error.message);
}

static const char *place(const char *module, uint64_t address)
{
    static char text[64];
    snprintf(text, sizeof text, "%s+0x%" PRIx64, module, address);
    return text;
}

Test(lookup, takes_the_first_module_that_has_a_name)
{
    load(guest("pie"));
    load(guest("libfunctions.so"));
    load(guest("names.so"));
    expect_found("show", "pie", "show");
    expect_found("construct", "pie", "construct");
    expect_found("shadowed", "names.so", "shadowed");
    expect_missing("twice", "several functions are called twice: twice at names.so+0x");
    cr_expect(find("indirect").indirect && !find("show").indirect);
}

Test(lookup, takes_the_current_version_of_a_symbol)
{
    Dl_info libc;
    cr_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    load(libc.dli_fname);
    cr_expect(find("memcpy").indirect);
}

Test(lookup, offers_the_nearest_names)
{
    load(guest("libfunctions.so"));
    expect_missing("Destory", "(the nearest names: destroy, ");
    expect_missing("nested", "(the nearest names: count_nested, ");
    expect_missing("copy(char *out)", "copy");
}

Test(lookup, knows_cxx_names)
{
    load(guest("classes.so"));
    const char *feed = "_ZNK5codec6Reader4feedEPKcm";
    expect_found(feed, "classes.so", feed);
    expect_found("codec::Reader::feed", "classes.so", feed);
    expect_found("codec::Reader::feed(char const *,unsigned long) const", "classes.so", feed);
    expect_found("codec::parse(char const*)", "classes.so", "_ZN5codec5parseEPKc");
    expect_found("codec::Reader::Reader", "classes.so", "_ZN5codec6ReaderC1Ei");
    expect_found("codec::Reader::~Reader", "classes.so", "_ZN5codec6ReaderD1Ev");
    expect_missing("codec::parse", "codec::parse(unsigned char const*, unsigned long) at");
    expect_missing("feed", "(the nearest names: codec::Reader::feed(char const*, ");
}

Test(lookup, takes_an_address_in_a_module)
{
    load(guest("fixed"));
    load(guest("libfunctions.so"));
    uint64_t own = guest_address("fixed", "show"), other = guest_address("libfunctions.so", "show");
    expect_found(place("fixed", own), "fixed", "show");
    expect_found(place("./link", own), "fixed", "show");
    expect_found(place("libfunctions", other), "libfunctions.so", "show");
    expect_missing(place("fixed", own + 1), "with the name show)");
    expect_missing(place("libfun", other), "but with fixed, libfunctions.so;");
    expect_missing("fixed+0x12z", "0x12z is no address");
    expect_missing("0x1234", "write link+0x1234");
}
