// Fills a plan (abi/driver.h): numbers its variables, and decides which steps each run repeats.
#pragma once

#include <stddef.h>

#include "abi/driver.h"
#include "base/error.h"

enum {
    NO_VARIABLE = 0 // takes the results that nobody has named
};

struct planner {
    struct plan *plan;
    char *names[MAX_VARIABLES]; // NULL for one that only holds an argument
    uint8_t variable_count;
    uint64_t inputs;   // a bit for each variable that holds a form of the input
    uint64_t may_fail; // and for each that a call has set within a run
    bool is_in_run;    // from here on, every run repeats the calls
};

// Empties the plan.
void planner_open(struct planner *planner, struct plan *plan);
void planner_close(struct planner *planner);

// The latest variable of that name, or NO_VARIABLE.
uint8_t planner_find(const struct planner *planner, const char *name);

// Adds a step that is no call, and makes `result` stand for its value. `name` may be NULL.
bool planner_add_value(struct planner *planner, struct plan_step step, const char *name,
                       struct plan_operand *result, struct error *error);
bool planner_add_call(struct planner *planner, struct plan_step call, const char *name,
                      struct error *error);

// These give an offset in the plan's text.
bool plan_add_bytes(struct plan *plan, const char *bytes, size_t size, uint32_t *offset,
                    struct error *error);
bool plan_add_text(struct plan *plan, const char *text, uint32_t *offset, struct error *error);

bool plan_uses_input_as(const struct plan *plan, enum step_kind form);
