#include "harness/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void planner_open(struct planner *planner, struct plan *plan)
{
    *plan = (struct plan){.magic = DRIVER_MAGIC, .text_size = 1};
    *planner = (struct planner){plan, .variable_count = 1};
}

void planner_close(struct planner *planner)
{
    for (size_t i = 0; i < planner->variable_count; i++)
        free(planner->names[i]);
}

uint8_t planner_find(const struct planner *planner, const char *name)
{
    uint8_t index = planner->variable_count - 1;
    while (index != NO_VARIABLE &&
           !(planner->names[index] && strcmp(planner->names[index], name) == 0))
        index--;
    return index;
}

static bool append(struct planner *planner, struct plan_steps *steps, struct plan_step *step,
                   const char *name, struct error *error)
{
    bool needs_variable = name || step->kind != STEP_CALL;
    if (steps->count == MAX_STEPS || (needs_variable && planner->variable_count == MAX_VARIABLES))
        return fail(error, "there are over %d calls and values; write a harness in C instead",
                    MAX_VARIABLES - 1);
    if (needs_variable) {
        step->variable = planner->variable_count++;
        planner->names[step->variable] = name ? format_string("%s", name) : NULL;
    }
    steps->items[steps->count++] = *step;
    return true;
}

bool planner_add_value(struct planner *planner, struct plan_step step, const char *name,
                       struct plan_operand *result, struct error *error)
{
    struct plan *plan = planner->plan;
    struct plan_operand source = step.operands[0];
    bool is_input = step.kind >= STEP_DATA, is_copy = source.kind == OPERAND_VARIABLE;
    bool varies = is_input || (is_copy && planner->is_in_run);
    if (!append(planner, varies ? &plan->each_run : &plan->once, &step, name, error))
        return false;
    uint64_t bit = 1UL << step.variable;
    planner->is_in_run |= is_input;
    if (is_input || (is_copy && planner->inputs >> source.value & 1))
        planner->inputs |= bit;
    if (is_copy && planner->may_fail >> source.value & 1)
        planner->may_fail |= bit;
    *result = (struct plan_operand){OPERAND_VARIABLE, step.variable};
    return true;
}

// A function that makes something of the input gives 0 if it cannot, and then nothing may use that.
bool planner_add_call(struct planner *planner, struct plan_step call, const char *name,
                      struct error *error)
{
    struct plan *plan = planner->plan;
    uint64_t filled = 0;
    for (size_t i = 0; i < call.operand_count; i++) {
        struct plan_operand operand = call.operands[i];
        planner->is_in_run |= operand.kind == OPERAND_KEPT;
        if (operand.kind == OPERAND_VARIABLE)
            call.needs |= planner->may_fail & 1UL << operand.value;
        if (operand.kind == OPERAND_POINTER)
            filled |= 1UL << operand.value;
    }
    if (!append(planner, planner->is_in_run ? &plan->each_run : &plan->once, &call, name, error))
        return false;
    if (planner->is_in_run)
        planner->may_fail |= (filled & ~planner->inputs) | 1UL << call.variable;
    return true;
}

bool plan_add_bytes(struct plan *plan, const char *bytes, size_t size, uint32_t *offset,
                    struct error *error)
{
    if (size > PLAN_TEXT_BYTES - plan->text_size)
        return fail(error, "the strings and paths of the calls take over %d KiB; shorten them",
                    PLAN_TEXT_BYTES >> 10);
    *offset = plan->text_size;
    memcpy(plan->text + *offset, bytes, size);
    plan->text_size += (uint32_t)size;
    return true;
}

bool plan_add_text(struct plan *plan, const char *text, uint32_t *offset, struct error *error)
{
    return plan_add_bytes(plan, text, strlen(text) + 1, offset, error);
}

bool plan_uses_input_as(const struct plan *plan, enum step_kind form)
{
    for (size_t i = 0; i < plan->each_run.count; i++)
        if (plan->each_run.items[i].kind == form)
            return true;
    return false;
}
