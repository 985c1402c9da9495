// Some records of one run, and a quick way to find the same site and turn in other runs.
#pragma once

#include "exec/operands.h"

// A zeroed struct is an empty matcher.
struct operand_matcher {
    const struct operands **members; // in the order in which they were added
    size_t count, capacity;
    uint32_t *earlier; // by member: 1 + the index of the previous one at its site, or 0
    size_t earlier_capacity;
    uint32_t *latest; // by site: likewise, of the last one
    size_t site_capacity;
};

// The record must outlive the matcher.
void operand_matcher_add(struct operand_matcher *matcher, const struct operands *operands);

// Gives each member's counterpart in the log, or NULL if that run did not get there.
void operand_matcher_find(const struct operand_matcher *matcher, struct operand_log log,
                          const struct operands **counterparts);

void operand_matcher_close(struct operand_matcher *matcher);
