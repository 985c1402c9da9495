// --trace translate counts edges in translated code. --trace pt-soft logs its branches instead, and
// has them made into the packets that a CPU would write.
#include "backends/dbt/reset_check.h"
#include "backends/dbt/translated.h"

static struct executor *open_with(const struct executor_setup *setup, unsigned clients,
                                  struct error *error)
{
    struct executor *executor = translated_open(setup, clients, error);
    if (executor)
        executor->choose_reset = reset_check;
    return executor;
}

static struct executor *open_counting(const struct executor_setup *setup, struct error *error)
{
    unsigned cases = setup->config->watches_cases ? CLIENT_BIT(CLIENT_CASES) : 0;
    return open_with(setup, cases | CLIENT_BIT(CLIENT_EDGES), error);
}

static struct executor *open_logging(const struct executor_setup *setup, struct error *error)
{
    return open_with(setup, CLIENT_BIT(CLIENT_BRANCHLOG), error);
}

const struct back_end translate_back_end = {
    .name = "translate",
    .has_addresses = true,
    .takes_driver = true,
    .sees_system_calls = true,
    .open = open_counting,
};

const struct back_end pt_soft_back_end = {
    .name = "pt-soft",
    .has_addresses = true,
    .takes_driver = true,
    .makes_packets = true,
    .sees_system_calls = true,
    .open = open_logging,
};
