// A target whose cmplog executor a test questions. Any failure fails the test.
#pragma once

#include "target/back_ends.h"
#include "target/target.h"

struct cmplog {
    char *command[4];
    struct target_config options;
    struct log log;
    struct target target;
    struct run run; // the last of cmplog_run
};

// The target is `program [flag] @@`.
void cmplog_open(struct cmplog *cmplog, const char *program, const char *flag,
                 const struct back_end *trace, enum reset_mode reset);
void cmplog_close(struct cmplog *cmplog);

struct input text_input(const char *text);
void run_inputs(struct executor *executor, const struct input *inputs, size_t count,
                struct run *runs);
void cmplog_run(struct cmplog *cmplog, const char *text);
