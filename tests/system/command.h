// Running programs as a user would, in the workspace, with their output captured.
#pragma once

#include <sys/types.h>

#include "workspace.h"

enum {
    COMMAND_MAX_WORDS = 128
};

struct command {
    const char *words[COMMAND_MAX_WORDS]; // up to the first NULL
    const char *input;                    // the file on stdin, or NULL for /dev/null
    const char *directory;                // a folder to create and work in, or NULL
    bool unprivileged;                    // give up root, if we have it
};

struct job {
    pid_t pid;
    char out_path[32], err_path[32];
};

struct result {
    int status; // as a shell gives it: the exit status, or KILLED_BY a signal
    struct contents out, err;
};

#define KILLED_BY(signal) (128 + (signal))

void command_add(struct command *command, const char *word);

struct job job_start(const struct command *command);
// Fails the test if the job does not end.
struct result job_finish(const struct job *job);
void result_close(struct result *result);

struct result command_run(const struct command *command);

#define RUN(...)   command_run(&(struct command){.words = {__VA_ARGS__}})
#define TRUZZ(...) RUN(TRUZZ_PT, __VA_ARGS__)

// These show what the program said if they fail.
void expect_status(const struct result *result, int status);
void expect_message(const struct result *result, const char *words);
// Expects status 0, and closes the result.
void expect_success(struct result result);
// Expects this status and these words on stderr, and closes the result.
void expect_ending(struct result result, int status, const char *words);

// Waits for `condition` for as long as a healthy program on a busy machine could need.
#define AWAIT(condition)                                                                           \
    for (unsigned polls = 0; !(condition); polls++)                                                \
    pause_or_give_up(polls, #condition)

void pause_or_give_up(unsigned polls, const char *condition);
