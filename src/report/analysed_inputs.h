// A few inputs with the fitness of each byte: the seeds that get furthest, and the best find.
#pragma once

#include "fuzz/byte_analysis.h"
#include "report/rerun.h"

enum {
    SPECIMENS_MAX = 4,
};

struct specimen {
    const struct played *input;
    uint8_t *data;
    float *fitness;
    uint32_t size;
    bool coarse; // the analysis was cut short, so some bytes have their neighbourhood's fitness
};

struct specimen_list {
    struct specimen items[SPECIMENS_MAX];
    size_t count;
};

// Spends at most about `seconds`. The list must be closed even after a failure.
bool specimens_open(struct specimen_list *list, const struct rerun *rerun, struct harness *harness,
                    struct executor *executor, const struct analysis_options *options,
                    uint64_t seconds, struct error *error);
void specimens_close(struct specimen_list *list);
