#include "fuzz/host.h"

#include "base/memory.h"

void host_add_stage(struct host *host, struct stage *stage)
{
    host->stages[host->stage_count++] = stage;
}

void host_add_feedback(struct host *host, struct feedback *feedback)
{
    host->feedbacks[host->feedback_count++] = feedback;
}

unsigned host_options_given(const struct fuzzer_options *options)
{
    return (options->schedule != SCHEDULE_DEFAULT ? TAKES_SCHEDULE : 0U) |
           (options->pacemaker_given ? TAKES_PACEMAKER : 0U) |
           (options->domains ? TAKES_DOMAINS : 0U) | (options->changes_path ? TAKES_CHANGES : 0U);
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
        {TAKES_CHANGES, "--changed", "auto"},
    };
    const struct recipe *recipe = options->host;
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (host_options_given(options) & ~recipe->takes & homes[i].option)
            return fail(error, "the host %s has no use for %s; leave it out, or use --host %s",
                        recipe->name, homes[i].flag, homes[i].host);
    return !recipe->check || recipe->check(options, error);
}

static void list_parts(struct host *host, struct part *outer)
{
    for (struct part *part = outer; part; part = part->inner) {
        host->parts[host->part_count++] = part;
        if (part->watch)
            host->watchers[host->watcher_count++] = part;
    }
}

static void free_parts(struct host *host, struct part *outer)
{
    (void)host;
    part_free(outer);
}

static void visit_outer_parts(struct host *host, void (*visit)(struct host *, struct part *))
{
    visit(host, &host->scheduler->part);
    for (size_t i = 0; i < host->stage_count; i++)
        visit(host, &host->stages[i]->part);
    for (size_t i = 0; i < host->feedback_count; i++)
        visit(host, &host->feedbacks[i]->part);
}

void host_open(struct host *host, const struct fuzzer_options *options)
{
    *host = (struct host){.rounds_per_ranked = 1};
    options->host->compose(host, options);
    if (options->extend)
        options->extend(host, options);
    visit_outer_parts(host, list_parts);
}

void host_close(struct host *host)
{
    visit_outer_parts(host, free_parts);
}

void host_cut(const struct host *host, const struct entry *entry, uint32_t at, uint32_t size)
{
    for (size_t i = 0; i < host->part_count; i++) {
        struct part *part = host->parts[i];
        if (part->data_type && part->data_type->cut)
            part->data_type->cut(part_data(part, entry), at, size);
    }
}
