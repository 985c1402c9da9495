#include "fuzz/fuzzer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/checkpoint.h"
#include "fuzz/context_turns.h"
#include "fuzz/dry_run.h"
#include "fuzz/imports.h"
#include "fuzz/resume.h"
#include "fuzz/round.h"
#include "fuzz/slow_entries.h"
#include "truzz/ranking.h"

enum {
    CULL_EXECS_PER_ENTRY = 4, // between culls, whose work grows with the queue
    MAX_DRAWS = 16,           // from the scheduler, for an entry that can be fuzzed now
};

struct campaign {
    struct runner runner;
    struct corpus corpus;
    struct host host;
    struct judge judge;
    struct slow_entries slow;
    struct context_turns contexts;
    struct batch batch;
    struct random random;
    struct truzz_ranking ranking;
    size_t ranked;      // entries that have been given their first rank
    uint64_t next_cull; // in executions
    uint64_t rounds;
};

struct campaign_options campaign_defaults(void)
{
    return (struct campaign_options){
        .host = "auto",
        .min_length = 1,
        .max_length = INPUT_MAX_SIZE,
        .heap_check = HEAP_CHECK_NEW,
        .byte_analysis = true,
        .seed_rank = true,
        .analysis = ANALYSIS_DEFAULTS,
    };
}

bool campaign_check_options(const struct campaign_options *options, struct error *error)
{
    const struct analysis_options *analysis = &options->analysis;
    if (options->min_length < 1 || options->max_length > INPUT_MAX_SIZE)
        return fail(error, "inputs are 1 to %d bytes long; keep -g and -G within that",
                    INPUT_MAX_SIZE);
    if (options->min_length > options->max_length)
        return fail(error,
                    "the shortest input (%u bytes) exceeds the longest (%u); lower -g or raise -G",
                    options->min_length, options->max_length);
    if (!(analysis->threshold >= 0 && analysis->threshold <= 1))
        return fail(error, "the fitness threshold is out of range; give a number from 0 to 1");
    if (!(analysis->floor > 0 && analysis->floor <= 1))
        return fail(error, "the least probability is out of range; give a number above 0, up to 1");
    if (analysis->min_interval < 1)
        return fail(error, "the minimum interval is 0; give at least 1 byte");
    return host_check_options(options, error);
}

struct campaign *campaign_open(const struct campaign_setup *setup, struct error *error)
{
    struct host host;
    if (!campaign_check_options(&setup->options, error) ||
        !host_open(&host, &setup->options, error))
        return NULL;

    struct campaign *campaign = allocate(1, sizeof *campaign);
    runner_open(&campaign->runner, setup);
    batch_open(&campaign->batch);
    campaign->host = host;
    campaign->runner.spies_on_all =
        host.needs_operands || (host.needs_addresses && setup->edges_lack_addresses);
    campaign->corpus.stats = &campaign->runner.stats;
    campaign->random.state = setup->options.random_seed;
    campaign->judge = (struct judge){
        .runner = &campaign->runner, .corpus = &campaign->corpus, .host = &campaign->host};
    return campaign;
}

void campaign_close(struct campaign *campaign)
{
    if (!campaign)
        return;
    truzz_ranking_close(&campaign->ranking);
    slow_entries_close(&campaign->slow);
    context_turns_close(&campaign->contexts);
    judge_close(&campaign->judge);
    corpus_close(&campaign->corpus);
    host_close(&campaign->host);
    batch_close(&campaign->batch);
    runner_close(&campaign->runner);
    free(campaign);
}

bool campaign_resume(struct campaign *campaign, const struct legacy *legacy, struct error *error)
{
    const struct campaign_setup *setup = &campaign->runner.setup;
    campaign->random.state ^= scramble(legacy->stats.execs); // or one -s would repeat its mutants
    if (!resume(&campaign->judge, legacy, error))
        return false;
    struct error why;
    if (legacy->checkpoint && !checkpoint_apply(&campaign->corpus, &setup->options,
                                                legacy->checkpoint, legacy->checkpoint_size, &why))
        log_note(setup->log,
                 "cannot use the saved state: %s; ranks and byte analyses are rebuilt "
                 "from the queue",
                 why.message);
    corpus_cull(&campaign->corpus);
    return true;
}

uint8_t *campaign_checkpoint(const struct campaign *campaign, size_t *size)
{
    return checkpoint_encode(&campaign->corpus, &campaign->runner.setup.options.analysis, size);
}

bool campaign_has_crash(const struct campaign *campaign)
{
    return campaign->runner.has_crash;
}

bool campaign_dry_run(struct campaign *campaign, const struct seed_source *seeds,
                      struct error *error)
{
    return dry_run(&campaign->judge, seeds, error);
}

// Without seed ranking, the ranking stays empty and the host makes every choice.
static void rank(struct campaign *campaign, const struct entry *entry)
{
    const struct scheduler *scheduler = campaign->host.scheduler;
    struct truzz_ranked ranked = {entry->id, entry->rank, scheduler->order(scheduler, entry)};
    if (campaign->runner.setup.options.seed_rank && !truzz_ranking_put(&campaign->ranking, ranked))
        out_of_memory();
}

static void take_in_new_entries(struct campaign *campaign)
{
    struct corpus *corpus = &campaign->corpus;
    while (campaign->ranked < corpus->count) {
        struct entry *entry = corpus->entries[campaign->ranked++];
        context_turns_note(&campaign->contexts, entry->context);
        if (entry->speed == SPEED_USUAL)
            rank(campaign, entry);
        else
            slow_entries_add(&campaign->slow, entry);
    }
    uint64_t execs = campaign->runner.stats.execs;
    if (execs >= campaign->next_cull) {
        corpus_cull(corpus);
        campaign->next_cull = execs + corpus->count * CULL_EXECS_PER_ENTRY;
    }
}

// A round that the scheduler chose may have replaced a rank since it was put in.
static struct entry *take_top_ranked(struct campaign *campaign)
{
    for (struct truzz_ranked top; truzz_ranking_take(&campaign->ranking, &top);)
        if (campaign->corpus.entries[top.seed]->rank == top.rank)
            return campaign->corpus.entries[top.seed];
    return NULL;
}

static bool can_fuzz(const struct entry *entry, uint32_t context)
{
    return entry->speed == SPEED_USUAL && (context == ANY_CONTEXT || entry->context == context);
}

// Where the scheduler keeps choosing others, any entry will do. The first is never a slow one.
static struct entry *draw_entry(struct campaign *campaign, uint32_t context)
{
    struct scheduler *scheduler = campaign->host.scheduler;
    struct corpus *corpus = &campaign->corpus;
    for (int i = 0; i < MAX_DRAWS; i++) {
        struct entry *entry = scheduler->next(scheduler, corpus, &campaign->random);
        if (can_fuzz(entry, context))
            return entry;
    }
    size_t first = random_below(&campaign->random, (uint32_t)corpus->count);
    for (size_t i = 0; i < corpus->count; i++)
        if (can_fuzz(corpus->entries[(first + i) % corpus->count], context))
            return corpus->entries[(first + i) % corpus->count];
    return corpus->entries[0];
}

static struct entry *pick_entry(struct campaign *campaign, uint32_t context)
{
    const struct host *host = &campaign->host;
    struct campaign_stats *stats = &campaign->runner.stats;
    struct entry *entry =
        campaign->rounds++ % host->rounds_per_ranked == 0 ? take_top_ranked(campaign) : NULL;
    if (entry && !can_fuzz(entry, context)) {
        rank(campaign, entry);
        entry = NULL;
    }
    stats->current_rank = entry ? entry->rank : 0;
    if (!entry)
        entry = draw_entry(campaign, context);
    stats->current_entry = entry->id;
    return entry;
}

static uint32_t own_edges(const struct campaign *campaign)
{
    return campaign->corpus.coverage.edges - campaign->runner.unearned_edges;
}

static struct round blank_round(struct campaign *campaign)
{
    return (struct round){
        .corpus = &campaign->corpus,
        .batch = &campaign->batch,
        .random = &campaign->random,
        .options = &campaign->runner.setup.options,
        .runner = &campaign->runner,
        .judge = &campaign->judge,
        .began = runner_effort(&campaign->runner),
        .patience = campaign->host.patience,
    };
}

static bool fuzz_entry(struct campaign *campaign, struct entry *entry, struct error *error)
{
    const struct host *host = &campaign->host;
    struct corpus *corpus = &campaign->corpus;
    struct round round = blank_round(campaign);
    round.entry = entry;
    round.energy = host->scheduler->energy(host->scheduler, corpus, entry);
    campaign->runner.round_timeout_ms = pace_entry_timeout_ms(round.options, entry->run_us);

    uint32_t known_edges = own_edges(campaign);
    for (size_t i = 0; i < host->stage_count; i++) {
        round_set_deadline(&round);
        if (round_is_over(&round))
            break;
        campaign->runner.stats.stage = host->stages[i]->name;
        if (!host->stages[i]->run(host->stages[i], &round, error))
            return false;
    }
    campaign->runner.round_timeout_ms = 0;
    if (host->scheduler->review)
        host->scheduler->review(host->scheduler, &round);
    entry->stalls = round_is_stalled(&round) ? entry->stalls + 1 : 0;
    corpus_finish_round(corpus, entry);
    entry->rank = own_edges(campaign) - known_edges;
    rank(campaign, entry);
    return heap_check_flush(&campaign->judge.heap_check, &campaign->runner, error);
}

// What is done between the host's rounds.
static bool catch_up(struct campaign *campaign, struct error *error)
{
    if (!imports_take(&campaign->judge, error) || !judge_catch_up(&campaign->judge, error))
        return false;
    take_in_new_entries(campaign);
    for (size_t i = 0; i < campaign->judge.imports.count; i++)
        context_turns_note(&campaign->contexts, campaign->judge.imports.items[i].context);
    return slow_entries_fuzz(&campaign->slow, blank_round(campaign), error);
}

static bool take_turn(struct campaign *campaign, struct error *error)
{
    struct context_turns *contexts = &campaign->contexts;
    bool may_change = context_turns_may_change(contexts, &campaign->runner);
    if ((may_change && !context_turns_visit(contexts, blank_round(campaign), error)) ||
        !catch_up(campaign, error))
        return false;
    struct entry *entry = pick_entry(campaign, may_change ? ANY_CONTEXT : campaign->runner.context);
    return context_turns_change(contexts, &campaign->judge, entry->context, error) &&
           fuzz_entry(campaign, entry, error);
}

bool campaign_run(struct campaign *campaign, struct error *error)
{
    struct runner *runner = &campaign->runner;
    // A seed was worth several tries, but one mutant is as good as the next.
    runner->setup.executor->hasty = true;
    while (campaign->corpus.count > 0 && !runner_is_done(runner))
        if (!take_turn(campaign, error))
            return false;
    corpus_cull(&campaign->corpus);
    runner->next_file_check_ms = 0;
    return runner_tick(runner, error);
}

const struct campaign_stats *campaign_stats(const struct campaign *campaign)
{
    return &campaign->runner.stats;
}
