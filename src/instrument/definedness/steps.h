// Describes an instruction by what it does with undefined bits.
#pragma once

#include "instrument/definedness/shared.h"
#include "translate/emit.h"
#include "translate/instruction.h"

// An instruction's operands as steps have them, and the step that is being made for it.
struct description {
    const struct instruction *instruction;
    struct operand operands[4]; // the visible ones, less a mask
    size_t count;
    struct shadow_step step;
};

// For an instruction that flows on. It is described by RULE_DEFINE if it is `trusted`.
struct shadow_step step_of_plain(const struct instruction *instruction, bool trusted);
// For where an indirect branch goes.
struct shadow_step step_of_target(const struct instruction *branch);
struct shadow_step step_of_branch(const struct instruction *branch, const struct space *space);

// Unlike loop and jrcxz.
static inline bool is_flag_branch(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CONDITIONAL && instruction->decoded.opcode < FIRST_LOOP_OPCODE;
}

// A step that has no operands yet.
static inline struct shadow_step step_new(const struct instruction *instruction,
                                          enum step_rule rule)
{
    return (struct shadow_step){heap_place(instruction->address), .base = SITE_NONE,
                                .index = SITE_NONE, .rule = (uint8_t)rule,
                                .condition = NO_CONDITION};
}

// steps_vectors.c: gives the step a rule, if there is one for this vector instruction.
void step_describe_vectors(struct description *description);
