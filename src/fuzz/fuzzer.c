#include "fuzz/fuzzer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/checkpoint.h"
#include "fuzz/context_turns.h"
#include "fuzz/dry_run.h"
#include "fuzz/imports.h"
#include "fuzz/lengths.h"
#include "fuzz/resume.h"
#include "fuzz/round.h"
#include "fuzz/slow_entries.h"
#include "truzz/ranking.h"

enum {
    CULL_EXECS_PER_ENTRY = 4, // between culls, whose work grows with the queue
    MAX_DRAWS = 16,           // from the scheduler, for an entry that can be fuzzed now
};

struct fuzzer {
    struct runner runner;
    struct corpus corpus;
    struct host host;
    struct evaluator evaluator;
    struct slow_entries slow;
    struct context_turns contexts;
    struct batch batch;
    struct random random;
    struct truzz_ranking ranking;
    size_t ranked;      // entries that have been given their first rank
    uint64_t next_cull; // in executions
    uint64_t rounds;
};

bool fuzzer_check_options(const struct fuzzer_options *options, struct error *error)
{
    const struct analysis_options *analysis = &options->analysis;
    if (options->min_length < 1 || options->max_length > INPUT_MAX_SIZE)
        return fail(error, "inputs are 1 to %d bytes long; keep -g and -G within that",
                    INPUT_MAX_SIZE);
    if (options->min_length > longest_accepted(options))
        return fail(error,
                    "the shortest input (%u bytes) exceeds the longest (%u); lower -g or raise -G",
                    options->min_length, longest_accepted(options));
    if (!(analysis->threshold >= 0 && analysis->threshold <= 1))
        return fail(error, "the fitness threshold is out of range; give a number from 0 to 1");
    if (!(analysis->floor > 0 && analysis->floor <= 1))
        return fail(error, "the least probability is out of range; give a number above 0, up to 1");
    if (analysis->min_interval < 1)
        return fail(error, "the minimum interval is 0; give at least 1 byte");
    return host_check_options(options, error);
}

struct fuzzer *fuzzer_open(const struct fuzzer_setup *setup, struct error *error)
{
    if (!fuzzer_check_options(&setup->options, error))
        return NULL;

    struct fuzzer *fuzzer = allocate(1, sizeof *fuzzer);
    runner_open(&fuzzer->runner, setup);
    batch_open(&fuzzer->batch);
    struct host *host = &fuzzer->host;
    host_open(host, &setup->options);
    fuzzer->runner.cmplog_on_all =
        host->needs_operands || (host->needs_addresses && setup->edges_lack_addresses);
    fuzzer->corpus.stats = &fuzzer->runner.stats;
    fuzzer->corpus.memory.folder = setup->spill_folder;
    fuzzer->random.state = setup->options.random_seed;
    fuzzer->evaluator = (struct evaluator){
        .runner = &fuzzer->runner, .corpus = &fuzzer->corpus, .host = &fuzzer->host};
    return fuzzer;
}

void fuzzer_close(struct fuzzer *fuzzer)
{
    if (!fuzzer)
        return;
    truzz_ranking_close(&fuzzer->ranking);
    slow_entries_close(&fuzzer->slow);
    context_turns_close(&fuzzer->contexts);
    evaluator_close(&fuzzer->evaluator);
    corpus_close(&fuzzer->corpus);
    host_close(&fuzzer->host);
    batch_close(&fuzzer->batch);
    runner_close(&fuzzer->runner);
    free(fuzzer);
}

bool fuzzer_resume(struct fuzzer *fuzzer, const struct resume_state *resume_state,
                   struct error *error)
{
    const struct fuzzer_setup *setup = &fuzzer->runner.setup;
    fuzzer->random.state ^=
        scramble(resume_state->stats.execs); // or one -s would repeat its mutants
    if (!resume(&fuzzer->evaluator, resume_state, error))
        return false;
    struct error why;
    if (resume_state->checkpoint &&
        !checkpoint_apply(&fuzzer->corpus, &fuzzer->host, &setup->options, resume_state->checkpoint,
                          resume_state->checkpoint_size, &why))
        log_note(setup->log,
                 "cannot use the saved state: %s; ranks and byte analyses are rebuilt "
                 "from the queue",
                 why.message);
    corpus_cull(&fuzzer->corpus);
    return true;
}

uint8_t *fuzzer_checkpoint(const struct fuzzer *fuzzer, size_t *size)
{
    return checkpoint_encode(&fuzzer->corpus, &fuzzer->host, &fuzzer->runner.setup.options.analysis,
                             size);
}

uint32_t fuzzer_native_timeout_ms(const struct fuzzer *fuzzer)
{
    return faults_native_timeout_ms(&fuzzer->runner);
}

bool fuzzer_has_crash(const struct fuzzer *fuzzer)
{
    return runner_has_new_crash(&fuzzer->runner);
}

bool fuzzer_dry_run(struct fuzzer *fuzzer, const struct seed_source *seeds, struct error *error)
{
    return dry_run(&fuzzer->evaluator, seeds, error);
}

// Without seed ranking, the ranking stays empty and the host makes every choice.
static void rank(struct fuzzer *fuzzer, const struct entry *entry)
{
    const struct scheduler *scheduler = fuzzer->host.scheduler;
    struct truzz_ranked ranked = {entry->id, entry->rank, scheduler->order(scheduler, entry)};
    if (fuzzer->runner.setup.options.seed_rank && !truzz_ranking_put(&fuzzer->ranking, ranked))
        out_of_memory();
}

static void take_in_new_entries(struct fuzzer *fuzzer)
{
    struct corpus *corpus = &fuzzer->corpus;
    while (fuzzer->ranked < corpus->count) {
        struct entry *entry = corpus->entries[fuzzer->ranked++];
        context_turns_note(&fuzzer->contexts, entry->context);
        if (entry->speed == SPEED_USUAL)
            rank(fuzzer, entry);
        else
            slow_entries_add(&fuzzer->slow, entry);
    }
    uint64_t execs = fuzzer->runner.stats.execs;
    if (execs >= fuzzer->next_cull) {
        corpus_cull(corpus);
        fuzzer->next_cull = execs + corpus->count * CULL_EXECS_PER_ENTRY;
    }
}

// A round that the scheduler chose may have replaced a rank since it was put in.
static struct entry *take_top_ranked(struct fuzzer *fuzzer)
{
    for (struct truzz_ranked top; truzz_ranking_take(&fuzzer->ranking, &top);)
        if (fuzzer->corpus.entries[top.seed]->rank == top.rank)
            return fuzzer->corpus.entries[top.seed];
    return NULL;
}

static bool can_fuzz(const struct entry *entry, uint32_t context)
{
    return entry->speed == SPEED_USUAL && (context == ANY_CONTEXT || entry->context == context);
}

// Where the scheduler keeps choosing others, any entry will do. The first is never a slow one.
static struct entry *draw_entry(struct fuzzer *fuzzer, uint32_t context)
{
    struct scheduler *scheduler = fuzzer->host.scheduler;
    struct corpus *corpus = &fuzzer->corpus;
    for (int i = 0; i < MAX_DRAWS; i++) {
        struct entry *entry = scheduler->next(scheduler, corpus, &fuzzer->random);
        if (can_fuzz(entry, context))
            return entry;
    }
    size_t first = random_below(&fuzzer->random, (uint32_t)corpus->count);
    for (size_t i = 0; i < corpus->count; i++)
        if (can_fuzz(corpus->entries[(first + i) % corpus->count], context))
            return corpus->entries[(first + i) % corpus->count];
    return corpus->entries[0];
}

static struct entry *pick_entry(struct fuzzer *fuzzer, uint32_t context)
{
    const struct host *host = &fuzzer->host;
    struct fuzzer_stats *stats = &fuzzer->runner.stats;
    struct entry *entry =
        fuzzer->rounds++ % host->rounds_per_ranked == 0 ? take_top_ranked(fuzzer) : NULL;
    if (entry && !can_fuzz(entry, context)) {
        rank(fuzzer, entry);
        entry = NULL;
    }
    stats->current_rank = entry ? entry->rank : 0;
    if (!entry)
        entry = draw_entry(fuzzer, context);
    stats->current_entry = entry->id;
    return entry;
}

static uint32_t own_edges(const struct fuzzer *fuzzer)
{
    return fuzzer->corpus.coverage.edges - fuzzer->runner.unearned_edges;
}

static struct round blank_round(struct fuzzer *fuzzer)
{
    return (struct round){
        .corpus = &fuzzer->corpus,
        .batch = &fuzzer->batch,
        .random = &fuzzer->random,
        .options = &fuzzer->runner.setup.options,
        .runner = &fuzzer->runner,
        .evaluator = &fuzzer->evaluator,
        .began = runner_effort(&fuzzer->runner),
        .patience = fuzzer->host.patience,
    };
}

static bool fuzz_entry(struct fuzzer *fuzzer, struct entry *entry, struct error *error)
{
    const struct host *host = &fuzzer->host;
    struct corpus *corpus = &fuzzer->corpus;
    struct round round = blank_round(fuzzer);
    round.entry = entry;
    round.energy = host->scheduler->energy(host->scheduler, corpus, entry);
    fuzzer->runner.round_timeout_ms = pace_entry_timeout_ms(round.options, entry->run_us);

    uint32_t known_edges = own_edges(fuzzer);
    for (size_t i = 0; i < host->stage_count; i++) {
        round_set_deadline(&round);
        if (round_is_over(&round))
            break;
        fuzzer->runner.stats.stage = host->stages[i]->name;
        if (!host->stages[i]->run(host->stages[i], &round, error))
            return false;
    }
    fuzzer->runner.round_timeout_ms = 0;
    if (host->scheduler->review)
        host->scheduler->review(host->scheduler, &round);
    entry->stalls = round_is_stalled(&round) ? entry->stalls + 1 : 0;
    corpus_finish_round(corpus, entry);
    entry->rank = own_edges(fuzzer) - known_edges;
    rank(fuzzer, entry);
    return heap_check_catch_up(&fuzzer->evaluator.heap_check, &fuzzer->runner, error);
}

// What is done between the host's rounds.
static bool catch_up(struct fuzzer *fuzzer, struct error *error)
{
    if (!imports_take(&fuzzer->evaluator, error) || !evaluator_catch_up(&fuzzer->evaluator, error))
        return false;
    take_in_new_entries(fuzzer);
    for (size_t i = 0; i < fuzzer->evaluator.imports.count; i++)
        context_turns_note(&fuzzer->contexts, fuzzer->evaluator.imports.items[i].context);
    return slow_entries_fuzz(&fuzzer->slow, blank_round(fuzzer), error);
}

static bool take_turn(struct fuzzer *fuzzer, struct error *error)
{
    struct context_turns *contexts = &fuzzer->contexts;
    bool may_change = context_turns_may_change(contexts, &fuzzer->runner);
    if ((may_change && !context_turns_visit(contexts, blank_round(fuzzer), error)) ||
        !catch_up(fuzzer, error))
        return false;
    struct entry *entry = pick_entry(fuzzer, may_change ? ANY_CONTEXT : fuzzer->runner.context);
    return context_turns_change(contexts, &fuzzer->evaluator, entry->context, error) &&
           fuzz_entry(fuzzer, entry, error);
}

bool fuzzer_run(struct fuzzer *fuzzer, struct error *error)
{
    struct runner *runner = &fuzzer->runner;
    // A seed was worth several tries, but one mutant is as good as the next.
    runner->no_retries = true;
    while (fuzzer->corpus.count > 0 && !runner_is_done(runner))
        if (!take_turn(fuzzer, error))
            return false;
    corpus_cull(&fuzzer->corpus);
    runner->next_file_check_ms = 0;
    return heap_check_finish(&fuzzer->evaluator.heap_check, runner, error) &&
           runner_tick(runner, error);
}

const struct fuzzer_stats *fuzzer_stats(const struct fuzzer *fuzzer)
{
    return &fuzzer->runner.stats;
}
