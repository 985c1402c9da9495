#include "support.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void replay_workspace_open(void)
{
    workspace_open();
    clearenv();
    setenv("PATH", "/usr/bin:/bin", true);
    write_text("seed", "x");
    setenv("AFL_NO_AFFINITY", "1", true);
}

void plant(const char *instance, const char *request)
{
    char *path = format_string("out/%s/crashes/id:%s", instance, request);
    write_text(path, request);
    free(path);
}

void expect_output(const struct result *result, const char *words)
{
    cr_expect(strstr(result->out.bytes, words), "no \"%s\" in:\n%.2000s\n%.2000s", words,
              result->out.bytes, result->err.bytes);
}

void expect_no_mention(const struct result *result, const char *words)
{
    cr_expect(!strstr(result->out.bytes, words) && !strstr(result->err.bytes, words),
              "\"%s\" is in:\n%.2000s\n%.2000s", words, result->out.bytes, result->err.bytes);
}

void expect_result(struct result result, int status, const char *words)
{
    expect_status(&result, status);
    expect_output(&result, words);
    result_close(&result);
}

char *reproduce_line(const struct result *result)
{
    static const char label[] = "  reproduce     ";
    const char *line = strstr(result->out.bytes, label);
    cr_assert(line, "no bug in:\n%s\n%s", result->out.bytes, result->err.bytes);
    line += strlen(label);
    return format_string("%.*s", (int)strcspn(line, "\n"), line);
}

void expect_one_bug(struct result result, int status)
{
    char *line = reproduce_line(&result);
    struct result again = RUN("/bin/bash", "-c", line);
    cr_expect_eq(again.status, status, "status %d from %s\n%s", again.status, line,
                 again.err.bytes);
    result_close(&again);
    free(line);
    expect_result(result, 0, "1 distinct bug in");
}
