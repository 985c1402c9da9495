// The checker as an executor, on a guest that is told in words what to do.
#pragma once

#include "target/target.h"

struct bench {
    char *command[2];
    struct target_config options;
    struct log log;
    struct target target;
};

// target_close ends it.
void bench_open(struct bench *bench, const char *guest, enum reset_mode reset);
struct run check(struct bench *bench, const char *text);

void expect_clean(struct run run, const char *text);
struct heap_fault fault_of(struct run run, const char *text);
