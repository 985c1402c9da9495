#include "fuzz/operand_matcher.h"

#include <stdlib.h>

#include "base/memory.h"

void operand_matcher_add(struct operand_matcher *matcher, const struct operands *operands)
{
    RESERVE(matcher->members, matcher->capacity, matcher->count + 1);
    RESERVE(matcher->earlier, matcher->earlier_capacity, matcher->count + 1);
    RESERVE(matcher->latest, matcher->site_capacity, (size_t)operands->site + 1);
    matcher->members[matcher->count] = operands;
    matcher->earlier[matcher->count++] = matcher->latest[operands->site];
    matcher->latest[operands->site] = (uint32_t)matcher->count;
}

void operand_matcher_find(const struct operand_matcher *matcher, struct operand_log log,
                          const struct operands **counterparts)
{
    for (size_t i = 0; i < matcher->count; i++)
        counterparts[i] = NULL;
    for (size_t i = 0; i < log.count; i++) {
        const struct operands *record = &log.items[i];
        uint32_t link = record->site < matcher->site_capacity ? matcher->latest[record->site] : 0;
        for (; link; link = matcher->earlier[link - 1]) {
            const struct operands *member = matcher->members[link - 1];
            if (member->turn == record->turn && member->kind == record->kind)
                counterparts[link - 1] = record;
        }
    }
}

void operand_matcher_close(struct operand_matcher *matcher)
{
    free(matcher->members);
    free(matcher->earlier);
    free(matcher->latest);
}
