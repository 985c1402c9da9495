#include "fuzz/operand_matcher.h"

#include <stdlib.h>

#include "base/memory.h"

void roster_add(struct roster *roster, const struct operands *operands)
{
    RESERVE(roster->members, roster->capacity, roster->count + 1);
    RESERVE(roster->earlier, roster->earlier_capacity, roster->count + 1);
    RESERVE(roster->latest, roster->site_capacity, (size_t)operands->site + 1);
    roster->members[roster->count] = operands;
    roster->earlier[roster->count++] = roster->latest[operands->site];
    roster->latest[operands->site] = (uint32_t)roster->count;
}

void roster_call(const struct roster *roster, struct operand_log log,
                 const struct operands **counterparts)
{
    for (size_t i = 0; i < roster->count; i++)
        counterparts[i] = NULL;
    for (size_t i = 0; i < log.count; i++) {
        const struct operands *record = &log.items[i];
        uint32_t link = record->site < roster->site_capacity ? roster->latest[record->site] : 0;
        for (; link; link = roster->earlier[link - 1]) {
            const struct operands *member = roster->members[link - 1];
            if (member->turn == record->turn && member->kind == record->kind)
                counterparts[link - 1] = record;
        }
    }
}

void roster_close(struct roster *roster)
{
    free(roster->members);
    free(roster->earlier);
    free(roster->latest);
}
