#include "fuzz/hosts/extensions.h"

#include "custom/custom_mutator.h"
#include "fuzz/feedbacks/changes.h"
#include "fuzz/stages/gate.h"
#include "fuzz/stages/stages.h"

static void add_after_basics(struct host *host, struct stage *stage)
{
    for (size_t i = host->stage_count++; i > host->basic_stages; i--)
        host->stages[i] = host->stages[i - 1];
    host->stages[host->basic_stages] = stage;
}

static void add_grammar(struct host *host, const struct grammar *grammar)
{
    add_after_basics(host, given_grammar_stage(grammar));
    host->stages[host->trim_stage] = grammar_trim_stage(grammar, host->stages[host->trim_stage]);
}

static bool never(struct gate *gate, const struct round *round)
{
    (void)gate;
    (void)round;
    return false;
}

// Stages that are not to run stay in the host, since other parts may refer to them.
static void add_custom_mutators(struct host *host, struct custom_mutators *mutators)
{
    if (mutators->config.are_alone)
        for (size_t i = 0; i < host->stage_count; i++)
            if (i != host->trim_stage)
                host->stages[i] = gate_stage(host->stages[i], never, sizeof(struct gate));
    add_after_basics(host, custom_stage(mutators));
    host->stages[host->trim_stage] = custom_trim_stage(mutators, host->stages[host->trim_stage]);
}

void host_extend(struct host *host, const struct fuzzer_options *options)
{
    if (options->changes)
        host_add_feedback(host, changes_feedback(options->changes));
    if (options->grammar)
        add_grammar(host, options->grammar);
    if (options->custom_mutators)
        add_custom_mutators(host, options->custom_mutators);
}
