#include "bugs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

json_t *parse(struct result result)
{
    expect_status(&result, 0);
    json_error_t why;
    json_t *root = json_loads(result.out.bytes, 0, &why);
    cr_assert(root, "%s", why.text);
    result_close(&result);
    return root;
}

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

size_t count_of(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

json_t *bug_at(const json_t *root, size_t index)
{
    return json_array_get(json_object_get(root, "bugs"), index);
}

void expect_reproduction(const json_t *bug, int signal)
{
    struct result result = RUN("/bin/bash", "-c", text_of(bug, "command"));
    expect_status(&result, KILLED_BY(signal));
    if (json_is_true(json_object_get(bug, "heap_checker")))
        expect_message(&result, text_of(bug, "kind"));
    result_close(&result);
}

void expect_in_gdb(const json_t *bug, const char *options, const char *const *texts)
{
    if (access("/usr/bin/gdb", X_OK) != 0)
        cr_skip_test("gdb is missing");
    // The C library's debug file takes long to read.
    char *line = format_string("%s -nx -batch -iex 'set debug-file-directory /none' %s 2>&1",
                               text_of(bug, "debug_command"), options);
    struct result result = RUN("/bin/bash", "-c", line);
    for (; *texts; texts++)
        cr_expect(strstr(result.out.bytes, *texts), "no %s in %s", *texts, result.out.bytes);
    cr_expect_null(strstr(result.out.bytes, "may not match"), "%s", result.out.bytes);
    cr_expect_null(strstr(result.out.bytes, "/proc/self/fd"), "%s", result.out.bytes);
    result_close(&result);
    free(line);
}

void write_inputs(const char *names)
{
    for (size_t length; (length = strcspn(names += strspn(names, " "), " ")); names += length) {
        char *path = format_string("in/%.*s", (int)length, names);
        write_bytes(path, names, length);
        free(path);
    }
}

json_t *expect_group(const json_t *root, const char *kind, const char *names)
{
    bool hangs = strcmp(kind, "hang") == 0 || strcmp(kind, "deadlock") == 0;
    const json_t *list = json_object_get(root, hangs ? "hangs" : "bugs");
    for (size_t i = 0; i < json_array_size(list); i++) {
        char found[256] = "", *end = found;
        json_t *bug = json_array_get(list, i);
        const json_t *inputs = json_object_get(bug, "inputs");
        for (size_t j = 0; j < json_array_size(inputs); j++)
            end += sprintf(end, " %s", basename(json_string_value(json_array_get(inputs, j))));
        if (strcmp(found + 1, names) == 0) {
            cr_expect_str_eq(text_of(bug, "kind"), kind, "for %s", names);
            return bug;
        }
    }
    cr_assert_fail("no bug has just the inputs %s", names);
    return NULL;
}

json_t *culprit_of(const json_t *bug)
{
    const json_t *frames = json_object_get(bug, "backtrace");
    for (size_t i = 0; i < json_array_size(frames); i++)
        if (json_is_true(json_object_get(json_array_get(frames, i), "culprit")))
            return json_array_get(frames, i);
    return NULL;
}
