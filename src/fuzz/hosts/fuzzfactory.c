// FuzzFactory (Padhye et al., OOPSLA 2019): AFL that also keeps the waypoints of chosen domains.
#include "base/memory.h"
#include "exec/comparison.h"
#include "fuzz/feedbacks/places.h"
#include "fuzz/feedbacks/waypoints.h"
#include "fuzz/hosts/hosts.h"

// The original takes only == and !=, which machine code does not mark. Most of the others compare
// counters and pointers, and soon go both ways.
static void measure_cmp(const struct fuzzer_options *options, const struct run *run,
                        struct scores *scores)
{
    (void)options;
    for (size_t i = 0; i < run->operands.count; i++) {
        const struct operands *operands = &run->operands.items[i];
        if (is_comparison(operands) &&
            (operands->one_sided || operands->constant || compares_bytes(operands)))
            scores_raise(scores, operands->site, equal_bits(operands));
    }
}

static void measure_mem(const struct fuzzer_options *options, const struct run *run,
                        struct scores *scores)
{
    (void)options;
    for (size_t i = 0; i < run->operands.count; i++) {
        const struct operands *operands = &run->operands.items[i];
        if (operands->kind == OPERANDS_ALLOCATION)
            scores_add(scores, operands->site, side_value(operands, SIDE_LEFT));
    }
}

static void measure_perf(const struct fuzzer_options *options, const struct run *run,
                         struct scores *scores)
{
    (void)options;
    for (uint32_t i = 0; i < run->edges.count; i++)
        scores_add(scores, run->edges.hits[i].id, run->edges.hits[i].count);
}

static void measure_slow(const struct fuzzer_options *options, const struct run *run,
                         struct scores *scores)
{
    (void)options;
    scores_add(scores, 0, run->branches);
}

static bool visits(struct places *places, const struct run *run)
{
    return places && places_visited(places, places_edges_of(places, run));
}

static void measure_valid(const struct fuzzer_options *options, const struct run *run,
                          struct scores *scores)
{
    const struct exit_set *exits = &options->valid_exits;
    bool exits_well =
        exits->given ? exits->has[(uint8_t)run->code] : run->code == 0 || options->error_sites_path;
    if (exits_well && !visits(options->error_sites, run))
        measure_perf(options, run, scores);
}

static void measure_diff(const struct fuzzer_options *options, const struct run *run,
                         struct scores *scores)
{
    if (visits(options->changes, run))
        measure_perf(options, run, scores);
}

static bool check(const struct fuzzer_options *options, struct error *error)
{
    if (options->domains & DOMAIN_DIFF && !options->changes_path)
        return fail(error, "--domain diff needs to know what changed; give --changed the older "
                           "build, or a list of functions or addresses");
    return true;
}

static void compose(struct host *host, const struct fuzzer_options *options)
{
    static const struct {
        enum domain domain;
        enum reducer reducer;
        domain_measure *measure;
    } table[] = {
        {DOMAIN_CMP, REDUCE_MAX, measure_cmp},
        {DOMAIN_MEM, REDUCE_MAX, measure_mem},
        {DOMAIN_PERF, REDUCE_MAX, measure_perf},
        {DOMAIN_SLOW, REDUCE_MAX, measure_slow},
        {DOMAIN_VALID, REDUCE_LOG_BUCKETS, measure_valid},
        {DOMAIN_DIFF, REDUCE_LOG_BUCKETS, measure_diff},
    };
    afl_host.compose(host, options);
    unsigned domains = options->domains | (options->changes ? DOMAIN_DIFF : 0U);
    domains = domains ? domains : DOMAIN_CMP;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (domains & table[i].domain)
            host_add_feedback(host, waypoint_feedback(table[i].measure, table[i].reducer, options));
    host->needs_operands = domains & (DOMAIN_CMP | DOMAIN_MEM);
    host->needs_addresses = options->error_sites || options->changes;
}

const struct recipe fuzzfactory_host = {.name = "fuzzfactory",
                                        .takes = TAKES_DOMAINS | TAKES_CHANGES,
                                        .check = check,
                                        .compose = compose};
