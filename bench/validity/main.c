// Usage: bench_validity neuzz|greyone CORPUS ERROR-SITES TRIALS ROUNDS MUTANTS TARGET [ARGS]
//
// The Truzz paper's count of valid inputs. A round takes a random entry of the corpus, draws
// MUTANTS of the mutations that the host would make from its gradient or its taint, and makes each
// under every rule. The corpus and the network stay as they are. It prints these lines:
//
//     entry VALID PATH
//     trial RULE CHANGED VALID UNCHANGED VALID OF-VALID-ENTRIES VALID NEW-EDGES
#include <stdio.h>
#include <stdlib.h>

#include "experiment.h"
#include "target/back_ends.h"

static bool conduct(struct design design, struct workload *workload, const char *sites_path,
                    struct error *error)
{
    struct experiment experiment;
    bool ok = experiment_open(&experiment, design, workload, sites_path, error);
    for (uint32_t i = 0; ok && i < design.trials; i++)
        ok = run_trial(&experiment, error);
    experiment_close(&experiment);
    return ok;
}

static uint32_t number(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc < 8 || (strcmp(argv[1], "neuzz") != 0 && strcmp(argv[1], "greyone") != 0)) {
        fputs("usage: bench_validity neuzz|greyone CORPUS ERROR-SITES TRIALS ROUNDS MUTANTS TARGET "
              "[ARGS]\n",
              stderr);
        return 2;
    }
    struct design design = {strcmp(argv[1], "neuzz") == 0, number(argv[4]), number(argv[5]),
                            number(argv[6])};
    struct target_config config = {.command = argv + 7,
                                   .trace = &translate_back_end,
                                   .reset = RESET_RESTORE,
                                   .fixed_clocks = true,
                                   .favours_speed = true,
                                   .pin = true};
    struct workload workload;
    struct error error;
    workload_open(&workload, config, TIMEOUT_MS);
    workload_use_plain_messages();
    bool ok = seeds_load(&workload.inputs, argv[2],
                         (struct seed_limits){.max_size = USUAL_MAX_SIZE}, &workload.log, &error) &&
              workload_start(&workload, TIMEOUT_MS, &error) &&
              conduct(design, &workload, argv[3], &error);
    if (!ok)
        log_note(&workload.log, "%s", error.message);
    workload_close(&workload);
    return !ok;
}
