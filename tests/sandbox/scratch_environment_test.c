#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/variables.h"
#include "playground.h"
#include "sandbox/scratch_environment.h"

static void start_empty(void)
{
    clearenv();
}

TestSuite(environment, .init = start_empty);

// Checks the target's variable against `value`, which is NULL if it must be unset.
static void expect_variable(const char *name, const char *value)
{
    struct error error;
    char **environment =
        environment_open(&(struct environment_options){0}, "/home", "/work", &error);
    cr_assert(environment, "%s", error.message);
    size_t length = strlen(name);
    int seen = 0;
    for (char **variable = environment; *variable; variable++) {
        if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=') {
            cr_expect(value && strcmp(*variable + length + 1, value) == 0, "%s", *variable);
            seen++;
        }
    }
    cr_expect_eq(seen, value != NULL, "%s is set %d times", name, seen);
    environment_close(environment);
}

Test(environment, is_ours_moved_to_the_directory)
{
    setenv("PWD", "/home", 1);
    setenv("PWD_TOO", "kept", 1);
    expect_variable("PWD", "/work");
    expect_variable("TMPDIR", "/work");
    expect_variable("PWD_TOO", "kept");
    expect_variable("LD_LIBRARY_PATH", NULL);
}

Test(environment, defaults_yield_to_the_user)
{
    expect_variable("LD_BIND_NOW", "1");
    setenv("LD_BIND_LAZY", "1", 1);
    expect_variable("LD_BIND_NOW", NULL);
}

// The value that a sanitizer takes, which is the last; or 0 for none.
static char sanitizer_option(const char *name, const char *option)
{
    struct error error;
    char **environment =
        environment_open(&(struct environment_options){0}, "/home", "/work", &error);
    char value = 0;
    for (const char *at = variable_value(environment, name); (at = strstr(at, option));)
        value = *(at += strlen(option));
    environment_close(environment);
    return value;
}

Test(environment, the_users_sanitizer_options_join_ours)
{
    setenv("ASAN_OPTIONS", "detect_leaks=1 allocator_may_return_null=0", 1);
    setenv("AFL_TARGET_ENV", "MSAN_OPTIONS=abort_on_error=0", 1);
    cr_expect_eq(sanitizer_option("ASAN_OPTIONS", "abort_on_error="), '1');
    cr_expect_eq(sanitizer_option("ASAN_OPTIONS", "detect_leaks="), '1');
    cr_expect_eq(sanitizer_option("ASAN_OPTIONS", "allocator_may_return_null="), '0');
    cr_expect_eq(sanitizer_option("UBSAN_OPTIONS", "allocator_may_return_null="), 0);
    cr_expect_eq(sanitizer_option("MSAN_OPTIONS", "abort_on_error="), '1');
    cr_expect_eq(sanitizer_option("TSAN_OPTIONS", "halt_on_error="), '1');
}

Test(environment, has_only_the_secrets_that_are_given)
{
    setenv("A_TOKEN", "made-up", 1);
    setenv("B_TOKEN", "made-up", 1);
    setenv("AFL_TARGET_ENV", "B_TOKEN=given", 1);
    expect_variable("A_TOKEN", NULL);
    expect_variable("B_TOKEN", "given");
}

Test(environment, the_loaders_lists_become_absolute)
{
    setenv("LD_LIBRARY_PATH", "lib:/usr/lib::$ORIGIN/x;../up", 1);
    setenv("AFL_PRELOAD", "./a.so libb.so:/c.so", 1);
    expect_variable("LD_LIBRARY_PATH", "/home/lib:/usr/lib:/home/:$ORIGIN/x;/home/../up");
    expect_variable("LD_PRELOAD", "/home/./a.so libb.so:/c.so");
}

Test(environment, takes_assignments_for_the_target_alone)
{
    setenv("A", "old", 1);
    setenv("AFL_TARGET_ENV", " A=1  B='two words' C=\"it's\" D= LD_LIBRARY_PATH=lib\r\n", 1);
    expect_variable("A", "1");
    expect_variable("B", "two words");
    expect_variable("C", "it's");
    expect_variable("D", "");
    expect_variable("LD_LIBRARY_PATH", "/home/lib");
}

Test(environment, refuses_malformed_assignments)
{
    const char *malformed[] = {"A", "=1", "A='open", "A=1 B"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        struct error error;
        setenv("AFL_TARGET_ENV", malformed[i], 1);
        cr_assert_null(
            environment_open(&(struct environment_options){0}, "/home", "/work", &error));
        expect_mention(error.message, "AFL_TARGET_ENV");
    }
}

Test(environment, any_text_gives_assignments_or_an_error)
{
    static const char alphabet[] = "AA==  '\":;/$\xff";
    unsigned short seed[3] = {1, 2, 3};
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        char text[12] = "";
        for (long i = nrand48(seed) % (long)sizeof text; i-- > 0;)
            text[i] = alphabet[(size_t)nrand48(seed) % (sizeof alphabet - 1)];
        setenv("AFL_TARGET_ENV", text, 1);
        setenv("AFL_PRELOAD", text, 1);

        struct error error;
        char **environment =
            environment_open(&(struct environment_options){0}, "/home", "/work", &error);
        for (char **variable = environment; variable && *variable; variable++)
            if (**variable == '=' || !strchr(*variable, '='))
                cr_assert_fail("`%s` gave `%s`", text, *variable);
        accepted += environment != NULL;
        environment_close(environment);
    }
    cr_expect(accepted > 100 && accepted < 4900);
}
