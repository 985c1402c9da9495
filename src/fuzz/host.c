#include "fuzz/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz/hosts/recipe.h"

void part_free(struct part *part)
{
    if (part->close)
        part->close(part);
    free(part);
}

void host_add_stage(struct host *host, struct stage *stage)
{
    host->stages[host->stage_count++] = stage;
}

void host_add_feedback(struct host *host, struct feedback *feedback)
{
    host->feedbacks[host->feedback_count++] = feedback;
}

// What every host starts from: edge coverage, and entries that are trimmed and then analysed.
static void add_basics(struct host *host, const struct recipe *recipe,
                       const struct fuzzer_options *options)
{
    host_add_feedback(host, coverage_feedback());
    host_add_stage(host, trim_stage());
    if (options->byte_analysis)
        host_add_stage(host, recipe->analysis ? recipe->analysis() : analysis_stage());
    host->basic_stages = host->stage_count;
}

struct stage *afl_walk(const struct fuzzer_options *options)
{
    return deterministic_stage(options->deterministic == DETERMINISTIC_BUDGETED);
}

void host_add_havoc_stages(struct host *host)
{
    host_add_stage(host, havoc_stage(host->mutator));
    host_add_stage(host, splice_stage(host->mutator));
}

static const struct recipe *const recipes[] = {
    &auto_host,        &afl_host,   &aflfast_host, &mopt_host,
    &fuzzfactory_host, &neuzz_host, &greyone_host, NULL,
};

static const struct recipe *find_recipe(const struct fuzzer_options *options, struct error *error)
{
    if (options->recipe)
        return options->recipe;
    const char *name = options->host;
    char known[128] = "";
    for (size_t i = 0; recipes[i]; i++) {
        if (strcmp(recipes[i]->name, name) == 0)
            return recipes[i];
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", recipes[i]->name);
    }
    error_set(error, "there is no host '%s'; --host takes one of: %s", name, known);
    return NULL;
}

static unsigned options_given(const struct fuzzer_options *options)
{
    return (options->schedule != SCHEDULE_DEFAULT ? TAKES_SCHEDULE : 0U) |
           (options->pacemaker_given ? TAKES_PACEMAKER : 0U) |
           (options->domains ? TAKES_DOMAINS : 0U);
}

bool host_check_options(const struct fuzzer_options *options, struct error *error)
{
    static const struct {
        enum host_option option;
        const char *flag, *host;
    } homes[] = {
        {TAKES_SCHEDULE, "-p", "aflfast"},
        {TAKES_PACEMAKER, "-L", "mopt"},
        {TAKES_DOMAINS, "--domain", "fuzzfactory"},
    };
    const struct recipe *recipe = find_recipe(options, error);
    if (!recipe)
        return false;
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (options_given(options) & ~recipe->takes & homes[i].option)
            return fail(error, "the host %s has no use for %s; leave it out, or use --host %s",
                        recipe->name, homes[i].flag, homes[i].host);
    return !recipe->check || recipe->check(options, error);
}

const char *host_implied_by(const struct fuzzer_options *options)
{
    for (size_t i = 0; recipes[i]; i++)
        if (!(options_given(options) & ~recipes[i]->takes))
            return recipes[i]->name;
    return auto_host.name;
}

static void visit_parts(struct host *host, void (*visit)(struct host *host, struct part *part))
{
    visit(host, &host->scheduler->part);
    if (host->mutator)
        visit(host, &host->mutator->part);
    for (size_t i = 0; i < host->stage_count; i++)
        visit(host, &host->stages[i]->part);
    for (size_t i = 0; i < host->feedback_count; i++)
        visit(host, &host->feedbacks[i]->part);
}

static void enlist_watcher(struct host *host, struct part *part)
{
    if (part->watch)
        host->watchers[host->watcher_count++] = part;
}

static void close_part(struct host *host, struct part *part)
{
    (void)host;
    part_free(part);
}

bool host_open(struct host *host, const struct fuzzer_options *options, struct error *error)
{
    *host = (struct host){.rounds_per_ranked = 1};
    const struct recipe *recipe = find_recipe(options, error);
    if (!recipe)
        return false;
    add_basics(host, recipe, options);
    recipe->compose(host, options);
    visit_parts(host, enlist_watcher);
    return true;
}

void host_close(struct host *host)
{
    visit_parts(host, close_part);
}
