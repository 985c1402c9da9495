// The report lies in memory that the target can write to.
#include <stdlib.h>

#include <criterion/criterion.h>

#include "base/random.h"
#include "instrument/heapcheck/reader.h"

Test(heap_report, any_bytes_give_a_sound_fault_or_none)
{
    struct random random = {1};
    const struct space space = {0};
    unsigned accepted = 0;
    for (int round = 0; round < 2000; round++) {
        struct heap_report report;
        for (size_t i = 0; i < sizeof report; i++)
            ((uint8_t *)&report)[i] = (uint8_t)random_next(&random);
        report.kind = random_below(&random, HEAP_FAULT_KINDS + 3);
        report.use = random_below(&random, UNDEFINED_USES + 1);
        report.where[random_below(&random, FAULT_FRAMES)] = 0;

        struct heap_fault fault;
        bool is_sound = report.kind == HEAP_UNINITIALISED ? report.use < UNDEFINED_USES
                                                          : report.kind < HEAP_FAULT_KINDS;
        cr_assert_eq(heap_report_read(&report, &space, &fault), is_sound);
        if (!is_sound)
            continue;
        accepted++;
        cr_assert_leq(fault.where.count, BACKTRACE_MAX_FRAMES);
        cr_assert_eq(fault.allocated.count, BLOCK_FRAMES);
        cr_assert(!fault.owner || fault.owner < fault.where.count);
        free(heap_fault_summary(&fault));
    }
    cr_expect_gt(accepted, 0);
}

Test(heap_report, one_that_was_never_finished_is_none)
{
    struct heap_fault fault;
    cr_expect_not(
        heap_report_read(&(struct heap_report){.claimed = 1}, &(struct space){0}, &fault));
}
