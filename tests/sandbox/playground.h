// A temporary working directory for one test, and ways to fill and inspect it.
#pragma once

#include <stdbool.h>

// A suite's .init and .fini. Root becomes an ordinary user if TRUZZ_TEST_UNPRIVILEGED is set.
void playground_enter(void);
void playground_leave(void);

// Runs a shell command, which must succeed.
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

void put_file(const char *path, const char *text);
void expect_file(const char *path, const char *text);
bool exists(const char *path); // a dangling link does

// Fails the test unless `text` includes `part`.
void expect_mention(const char *text, const char *part);
