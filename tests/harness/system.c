#include "tests/harness/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void expect_output(struct result result, const char *text)
{
    cr_expect_str_eq(result.out.bytes, text, "wanted %s, got %s%s", text, result.out.bytes,
                     result.err.bytes);
    expect_success(result);
}

void expect_output_with(struct result result, const char *words)
{
    cr_expect_not_null(strstr(result.out.bytes, words), "no '%s' in %s", words, result.out.bytes);
    expect_success(result);
}

struct result run_line_after(const char *text, const char *marker)
{
    const char *line = strstr(text, marker);
    cr_assert_not_null(line, "no '%s' in %s", marker, text);
    line += strlen(marker);
    char *script = format_string("PATH=${0%%/*}:$PATH; %.*s", (int)strcspn(line, "\n"), line);
    struct result result = RUN("/bin/sh", "-c", script, TRUZZ_PT);
    free(script);
    return result;
}

void strip_guest(const char *name)
{
    expect_success(RUN("/usr/bin/strip", "-o", "stripped", guest(name)));
}

const char *stripped_call(const char *name, const char *symbol, const char *arguments)
{
    static char text[128];
    snprintf(text, sizeof text, "stripped+0x%" PRIx64 "%s", guest_address(name, symbol), arguments);
    return text;
}
