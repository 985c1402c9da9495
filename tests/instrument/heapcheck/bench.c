#include "instrument/heapcheck/bench.h"

#include <criterion/criterion.h>

#include "target/back_ends.h"

void bench_open(struct bench *bench, const char *guest, enum reset_mode reset)
{
    *bench = (struct bench){.command = {(char *)guest}};
    bench->options =
        (struct target_config){bench->command, .trace = &translate_back_end, .reset = reset};
    struct error error;
    cr_assert(target_open(&bench->target, &bench->options, &bench->log, &error), "%s",
              error.message);
}

struct run check(struct bench *bench, const char *text)
{
    struct input input = {(const uint8_t *)text, (uint32_t)strlen(text)};
    struct executor *checker = bench->target.checker;
    struct run run;
    struct error error;
    cr_assert(executor_run(checker, (struct request){0}, &input, 1, &run, &error), "%s",
              error.message);
    cr_assert(run.heap_checked);
    return run;
}

void expect_clean(struct run run, const char *text)
{
    cr_expect(run.outcome == OUTCOME_EXIT && run.code == 0, "%s: outcome %d, code %d, %s", text,
              run.outcome, run.code, run.heap_fault ? heap_fault_summary(run.heap_fault) : "");
}

struct heap_fault fault_of(struct run run, const char *text)
{
    cr_assert(run.heap_fault, "%s goes unnoticed: outcome %d, code %d", text, run.outcome,
              run.code);
    cr_expect(run.outcome == OUTCOME_CRASH && run.code == SIGABRT);
    return *run.heap_fault;
}
