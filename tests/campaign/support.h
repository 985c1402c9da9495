// What the tests of whole campaigns share.
#pragma once

#include "system/command.h"

#define OPTIONS(executions) "-o", "out", "-s", "1", "-E", executions
#define START(...)          job_start(&(struct command){.words = {TRUZZ_PT, __VA_ARGS__}})

bool file_mentions(const char *path, const char *words);

// Asks a campaign to stop, and expects it to end well.
void finish(const struct job *job);

// Copies `out` to `before`; then, expects every finding there to be in `out` still, unchanged.
void remember_findings(void);
void expect_findings_kept(void);

// Expects the ids in a folder to count from 0 without a gap, and no file to be empty.
void expect_numbered(const char *folder);

// Adds the live children of a process to a list of `count`, and gives the new count.
enum {
    MAX_CHILDREN = 64
};
size_t list_children(pid_t parent, pid_t children[MAX_CHILDREN], size_t count);
bool is_alive(pid_t pid);
