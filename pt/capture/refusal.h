// What the kernel means by each errno at each step of capture, and what to do about it.
#pragma once

#include "base/error.h"

enum capture_step {
    CAPTURE_PIN,
    CAPTURE_OPEN,
    CAPTURE_MAP,
    CAPTURE_FILTER,
    CAPTURE_ENABLE,
    CAPTURE_READ,
};

struct refusal {
    enum capture_step step;
    int number;
    const char *cause, *remedy;
};

struct refusal refusal_find(enum capture_step step, int number);
// The step, the cause and the errno in words. The caller frees it.
char *refusal_problem(const struct refusal *refusal);
void refusal_explain(struct error *error, enum capture_step step, int number);
