#include "fuzz/hosts/hosts.h"

#include <string.h>

#include "base/memory.h"
#include "fuzz/feedbacks/coverage.h"
#include "fuzz/hosts/extensions.h"

#define LIST_HOST(name) &name##_host,

static const struct recipe *const hosts[] = {HOSTS(LIST_HOST, LIST_HOST)};

struct fuzzer_options fuzzer_defaults(void)
{
    return (struct fuzzer_options){
        .host = hosts[0],
        .extend = host_extend,
        .min_length = 1,
        .heap_check = HEAP_CHECK_NEW,
        .byte_analysis = true,
        .seed_rank = true,
        .analysis = ANALYSIS_DEFAULTS,
    };
}

const struct recipe *host_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        if (strcmp(hosts[i]->name, name) == 0)
            return hosts[i];
    return NULL;
}

const struct recipe *host_implied_by(const struct fuzzer_options *options)
{
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        if (!(host_options_given(options) & ~hosts[i]->takes))
            return hosts[i];
    return hosts[0];
}

void host_add_basics(struct host *host, const struct fuzzer_options *options,
                     struct stage *(*analysis)(void))
{
    host_add_feedback(host, coverage_feedback());
    host->trim_stage = host->stage_count;
    host_add_stage(host, trim_stage());
    if (options->byte_analysis)
        host_add_stage(host, analysis());
    host->basic_stages = host->stage_count;
}

struct stage *afl_walk(const struct fuzzer_options *options)
{
    return deterministic_stage(options->deterministic == DETERMINISTIC_BUDGETED);
}

void host_add_havoc_stages(struct host *host, struct mutator *mutator)
{
    host_add_stage(host, havoc_stage(mutator));
    host_add_stage(host, splice_stage(mutator));
}
