// What is read from a target's stderr.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "backends/native/rust.h"
#include "base/memory.h"
#include "base/random.h"
#include "triage/fatal_message.h"
#include "triage/traceback.h"

static void expect_quote(const char *errors, const char *quote)
{
    struct fatal_message words = fatal_message_find(errors);
    cr_expect_str_eq(words.quote, quote);
}

Test(messages, only_a_fatal_message_is_quoted)
{
    expect_quote("token: 1234\n", "");
    expect_quote("free(): invalid size\ntoken: 1234\n", "");
    expect_quote("token: 1234free(): invalid pointer\n", "free(): invalid pointer");
    expect_quote("x\nprog: a.c:3: f: Assertion `n' failed.\n", "Assertion `n' failed.");
    expect_quote("terminate called after throwing an instance of 'E'\n  what():  bad\n",
                 "terminate called after throwing an instance of 'E': bad");
    expect_quote("\nSUMMARY: AddressSanitizer: bad-free in f\nShadow bytes\n",
                 "SUMMARY: AddressSanitizer: bad-free in f");
}

static void expect_panic(const char *errors, const char *file, int line, const char *message)
{
    struct rust_panic panic;
    cr_assert(rust_find_panic(errors, &panic), "%s", errors);
    cr_expect_str_eq(panic.file, file);
    cr_expect_eq(panic.line, line);
    cr_expect_str_eq(panic.message, message);
}

Test(messages, rust_panics_are_read_in_each_form)
{
    expect_panic("thread 'main' panicked at 'it', it', a.rs:3:9\nnote: x\n", "a.rs", 3, "it', it");
    expect_panic("thread 'main' panicked at 'one\ntwo', a.rs:4:9\n", "a.rs", 4, "one");
    expect_panic("thread 'main' panicked at src/a.rs:5:1:\nbad\n", "src/a.rs", 5, "bad");
    expect_panic("thread 'main' (7) panicked at a.rs:1:1:\ncaught\n"
                 "thread '<unnamed>' (8) panicked at a.rs:2:1:\nfirst\n"
                 "thread 'main' (7) panicked at a.rs:3:1:\njoined\n",
                 "a.rs", 2, "first");
    struct rust_panic none;
    cr_expect_not(rust_find_panic("thread 'main' panicked at noon\n", &none));
}

Test(messages, any_text_gives_sound_results)
{
    static const char *const pieces[] = {"thread 'main'",
                                         " panicked at ",
                                         "'",
                                         "', ",
                                         "a.rs",
                                         ":1",
                                         ":2:3",
                                         ":\n",
                                         "\n",
                                         "\n\n",
                                         "panic: ",
                                         "deadlock!",
                                         "panic()\n",
                                         " fp=0x1",
                                         " pc=0x2",
                                         "\t",
                                         "main.f()\n",
                                         "os.g(1)\n",
                                         "\ta.go:7",
                                         "\ngoroutine 1 [x]:\n",
                                         "free(): ",
                                         "Assertion `",
                                         "  what():  ",
                                         "terminate called after throwing",
                                         "thread 'a' panicked at a.rs:1:2:\n",
                                         "main.f()\n\ta.go:7 +0x1 fp=0x1 pc=0x2\n"};
    struct random random = {3};
    struct traceback *traceback = allocate(1, sizeof *traceback);
    unsigned panics = 0, tracebacks = 0;
    for (int round = 0; round < 20000; round++) {
        char built[2048] = "", *end = built;
        for (uint32_t count = random_below(&random, 40); count; count--)
            end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);
        char *text = format_string("%s", built); // exactly as long, for the sanitizers
        struct rust_panic panic;
        panics += rust_find_panic(text, &panic);
        if (traceback_find(traceback, text)) {
            tracebacks++;
            cr_assert(traceback->raiser <= traceback->culprit &&
                      traceback->culprit < traceback->count);
        }
        if (strchr(fatal_message_find(text).quote, '\n'))
            cr_assert_fail("a quote has several lines: %s", text);
        free(text);
    }
    cr_expect(panics && tracebacks);
    free(traceback);
}
