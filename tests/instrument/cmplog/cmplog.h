// A harness whose spy a test questions. Any failure fails the test.
#pragma once

#include "target/target.h"

struct spy {
    char *command[4];
    struct harness_options options;
    struct log log;
    struct harness harness;
    struct run run; // the last of spy_run
};

// The target is `program [flag] @@`.
void spy_open(struct spy *spy, const char *program, const char *flag, enum trace_mode trace,
              enum reset_mode reset);
void spy_close(struct spy *spy);

struct input text_input(const char *text);
void run_inputs(struct executor *executor, const struct input *inputs, size_t count,
                struct run *runs);
void spy_run(struct spy *spy, const char *text);
