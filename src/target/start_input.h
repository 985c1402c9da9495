// The file that a program runs on until it calls a function whose arguments are kept.
#pragma once

#include "target/workload.h"

#define START_INPUT_FILE "start_input" // in a campaign's instance

// The absolute path of the one that this instance has stored, or NULL. The caller frees it.
char *start_input_find(const char *instance);

// As target_open_with_timeout. If the target needs a start input, it gets the one that its
// configuration names, or that of the campaign which the inputs are from, or the first of them that
// reaches the function.
bool start_input_open_target(struct workload *workload, uint32_t timeout_ms, struct error *error);
