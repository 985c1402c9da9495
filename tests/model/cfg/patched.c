// A program before a patch, and with -DPATCHED after it. Functions named kept_ are not edited.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef PATCHED
#define EITHER(before, after) after
#else
#define EITHER(before, after) before
#endif

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): the tests are built with GCC
#define FUNCTION __attribute__((noipa)) static

struct record {
    EITHER(, long inserted;)
    int kind, size, depth;
    const char *text;
};

static int table[64];

FUNCTION int kept_kind(const struct record *record)
{
    return record->kind * 3;
}

FUNCTION int kept_size(const struct record *record)
{
    return record->size + record->depth;
}

FUNCTION int kept_length(const struct record *record)
{
    return (int)strlen(record->text) + 1;
}

FUNCTION int kept_twin(int value)
{
    return table[value & 63] + 1;
}

FUNCTION int kept_other_twin(int value)
{
    return table[value & 63] + 1;
}

#ifdef PATCHED
FUNCTION int added(int value)
{
    return printf("out of range: %d\n", value);
}
#endif

FUNCTION int gains_a_check(int value)
{
    int sum = 0;
    for (int i = 0; i < value; i++)
        sum += puts(i & 1 ? "an odd turn" : "an even turn");
    fflush(stdout);
    EITHER(, if (sum > 1000) added(sum);)
    return fputs("all turns are done", stderr) + putchar(sum);
}

FUNCTION int loses_a_call(int value)
{
    puts("first step");
    fflush(stdout);
    EITHER(puts("second step");, )
    return putchar(value) + 1;
}

FUNCTION int changes_a_bound(int value)
{
    return value < EITHER(65, 64) ? table[value] : puts("too large");
}

FUNCTION int negates_a_test(int value)
{
    if (EITHER(value == 7, value != 7))
        return puts("one way") + 1;
    return putchar(value) + 2;
}

FUNCTION int changes_a_format(const char *text)
{
    return printf(EITHER("name %s\n", "name %.9s\n"), text) + 1;
}

FUNCTION int changes_a_callee(const struct record *record)
{
    return EITHER(kept_kind, kept_size)(record) + 5;
}

#ifdef PATCHED
#line 700
#else
#line 301
#endif
FUNCTION int kept_line_number(int value)
{
    return printf("odd value %d in line %d\n", value, __LINE__) + 1;
}

FUNCTION int kept_assertion(int value)
{
    assert(value != 12345);
    if (value == 54321)
        fprintf(stderr, "%s:%d: odd value\n", __FILE__, __LINE__);
    return value / 7;
}

FUNCTION int kept_switch(int value)
{
    switch (value) {
    case 0:
        return puts("zero") + 1;
    case 1:
        return putchar('1') + 2;
    case 2:
        return fflush(stdout) + 3;
    case 3:
        return getchar() + 4;
    case 4:
        return (int)((double)table[4] * 2.5);
    default:
        return table[5]++;
    }
}

int main(int count, char **words)
{
    struct record *record = (struct record *)words;
    return kept_kind(record) + kept_size(record) + kept_length(record) + kept_twin(count) +
           kept_other_twin(count) + gains_a_check(count) + loses_a_call(count) +
           changes_a_bound(count) + negates_a_test(count) + changes_a_format(*words) +
           changes_a_callee(record) + kept_assertion(count) + kept_switch(count) +
           kept_line_number(count);
}
