// The tracer against a stand-in for the target, which writes what it likes in the log.
#include "exec/pt/soft_tracer.h"

#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "base/memory.h"

enum {
    BIAS = 0x10000000,
    LOGS_TO_FILL_THE_RING = 200,
};

// This very program is the traced module.
struct stage {
    struct executor executor;
    void (*act)(struct stage *stage);
    struct random random;
    uint64_t entry;

    struct transfer_log log;
    struct module_list modules;
    struct loaded_module loaded;
    struct space space;
    struct edge_table table;
    struct trace_edges edges;
    struct soft_tracer *tracer;
};

static struct stage *stage_open(void)
{
    struct stage *stage = allocate(1, sizeof *stage);
    struct error error;
    struct module *module =
        module_list_add(&stage->modules, "/proc/self/exe", MODULE_EXECUTABLE, &error);
    cr_assert_not_null(module, "%s", error.message);
    stage->entry = BIAS + module->image.entry;
    stage->loaded = (struct loaded_module){.module = module, .bias = BIAS};
    stage->space = (struct space){.loaded = &stage->loaded, .loaded_count = 1};
    trace_edges_open(&stage->edges, (struct trace_edges_options){.edges = &stage->table});
    stage->tracer = soft_tracer_open(&stage->edges, (struct soft_quirks){0});
    soft_tracer_attach(stage->tracer, &stage->log, &stage->space);
    soft_tracer_snapshot(stage->tracer);
    return stage;
}

static void stage_close(struct stage *stage)
{
    soft_tracer_close(stage->tracer);
    trace_edges_close(&stage->edges);
    edge_table_close(&stage->table);
    module_list_close(&stage->modules);
    free(stage);
}

static bool pretend(struct executor *executor, const struct input *inputs, size_t count,
                    struct run *runs, struct error *error)
{
    (void)inputs, (void)count, (void)error;
    struct stage *stage = (struct stage *)executor;
    stage->act(stage);
    runs[0] = (struct run){.outcome = OUTCOME_EXIT};
    return true;
}

static struct run perform(struct stage *stage, void (*act)(struct stage *stage))
{
    struct run run;
    struct error error;
    stage->act = act;
    cr_assert(soft_tracer_run(stage->tracer, &stage->executor, pretend, &(struct input){0}, 1, &run,
                              &error),
              "%s", error.message);
    return run;
}

static void append(struct stage *stage, uint8_t kind, uint64_t destination)
{
    stage->log.kinds[stage->log.count] = kind;
    stage->log.destinations[stage->log.count++] = destination;
    if (stage->log.count == TRANSFER_LOG_ENTRIES)
        soft_tracer_drain(stage->tracer);
}

static void arrive(struct stage *stage)
{
    append(stage, TRANSFER_ARRIVAL, stage->entry);
}

static void arrive_endlessly(struct stage *stage)
{
    for (size_t i = 0; i < (size_t)LOGS_TO_FILL_THE_RING * TRANSFER_LOG_ENTRIES; i++)
        arrive(stage);
}

static void overwrite_the_count(struct stage *stage)
{
    stage->log.count = UINT32_MAX;
}

static void scribble(struct stage *stage)
{
    struct random *random = &stage->random;
    for (int i = 0; i < 500; i++) {
        uint64_t near = stage->entry + random_below(random, 1 << 12);
        append(stage, (uint8_t)random_below(random, 9),
               random_one_in(random, 8) ? random_next(random) : near);
    }
}

// And the next run starts clean.
static void expect_loss(struct stage *stage, void (*act)(struct stage *stage), const char *words)
{
    struct run run = perform(stage, act);
    cr_assert_eq(run.outcome, OUTCOME_LOST);
    cr_expect_eq(run.edges.count, 0);
    cr_expect(strstr(run.why_lost, words), "%s", run.why_lost);
    cr_expect_eq(perform(stage, arrive).outcome, OUTCOME_EXIT);
}

Test(soft_tracer, a_full_ring_loses_the_run)
{
    struct stage *stage = stage_open();
    expect_loss(stage, arrive_endlessly, "overfilled");
    stage_close(stage);
}

Test(soft_tracer, an_impossible_count_loses_the_run)
{
    struct stage *stage = stage_open();
    expect_loss(stage, overwrite_the_count, "corrupt");
    stage_close(stage);
}

Test(soft_tracer, a_scribbled_log_loses_the_run)
{
    struct stage *stage = stage_open();
    for (int i = 0; i < 50; i++)
        expect_loss(stage, scribble, "trace");
    stage_close(stage);
}
