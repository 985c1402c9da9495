// The client against a stand-in for the target, which writes what it likes in the log.
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/random.h"
#include "exec/trace_edges.h"
#include "instrument/branchlog/shared.h"
#include "instrument/client.h"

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

    struct shared *shared;
    struct transfer_log *log;
    struct module_list modules;
    struct loaded_module loaded;
    struct space space;
    struct edge_table table;
    struct target_config config;
    struct executor_setup setup;
    struct client *client;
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
    stage->shared = mmap(NULL, sizeof *stage->shared, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(stage->shared, MAP_FAILED);
    stage->log = (struct transfer_log *)stage->shared->clients.branchlog;
    stage->setup = (struct executor_setup){&stage->config, .edges = &stage->table};
    stage->client = branchlog_client(&(struct client_setup){&stage->setup, &stage->executor,
                                                            stage->shared, .space = &stage->space});
    stage->client->start(stage->client, true);
    stage->client->snapshot(stage->client);
    return stage;
}

static void stage_close(struct stage *stage)
{
    clients_close(&(struct clients){{stage->client}});
    munmap(stage->shared, sizeof *stage->shared);
    edge_table_close(&stage->table);
    module_list_close(&stage->modules);
    free(stage);
}

static bool pretend(struct executor *executor, struct input input, struct run *run,
                    struct error *error)
{
    (void)input;
    struct stage *stage = (struct stage *)executor;
    stage->act(stage);
    *run = (struct run){.outcome = OUTCOME_EXIT};
    return stage->client->end_batch(stage->client, run, 1, error);
}

static struct run perform(struct stage *stage, void (*act)(struct stage *stage))
{
    struct run run;
    struct error error;
    stage->act = act;
    cr_assert(trace_edges_run_batch(&stage->executor, pretend, &(struct input){0}, 1, &run, &error),
              "%s", error.message);
    return run;
}

static void append(struct stage *stage, uint8_t kind, uint64_t destination)
{
    stage->log->kinds[stage->log->count] = kind;
    stage->log->destinations[stage->log->count++] = destination;
    if (stage->log->count == TRANSFER_LOG_ENTRIES)
        stage->client->serve(stage->client);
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
    stage->log->count = UINT32_MAX;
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

Test(branchlog, a_full_ring_loses_the_run)
{
    struct stage *stage = stage_open();
    expect_loss(stage, arrive_endlessly, "overfilled");
    stage_close(stage);
}

Test(branchlog, an_impossible_count_loses_the_run)
{
    struct stage *stage = stage_open();
    expect_loss(stage, overwrite_the_count, "corrupt");
    stage_close(stage);
}

Test(branchlog, a_scribbled_log_loses_the_run)
{
    struct stage *stage = stage_open();
    for (int i = 0; i < 50; i++)
        expect_loss(stage, scribble, "trace");
    stage_close(stage);
}
