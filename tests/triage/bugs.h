// Inputs for triage, and what `triage --json` says of them.
#pragma once

#include <jansson.h>

#include "system/command.h"

// Each input lies in a file of `in` that is named after its contents.
void write_inputs(const char *names);

// Expects status 0, and closes the result.
json_t *parse(struct result result);
#define TRIAGE(...) parse(TRUZZ("triage", "in", "--json", "--no-minimise", __VA_ARGS__))

const char *text_of(const json_t *object, const char *key);
size_t count_of(const json_t *object, const char *key);
json_t *bug_at(const json_t *root, size_t index);
json_t *culprit_of(const json_t *bug);

// Expects a bug of this kind that has exactly these inputs, and gives it.
json_t *expect_group(const json_t *root, const char *kind, const char *names);
void expect_reproduction(const json_t *bug, int signal);
// Opens the bug's core file by its own command, and gives gdb these options. Expects it to print
// each of the texts, which end with NULL.
void expect_in_gdb(const json_t *bug, const char *options, const char *const *texts);
#define EXPECT_IN_GDB(bug, options, ...)                                                           \
    expect_in_gdb(bug, options, (const char *[]){__VA_ARGS__, NULL})
