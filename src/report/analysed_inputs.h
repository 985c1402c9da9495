// A few inputs with their fields and the fitness of each byte: the seeds that get furthest, and the
// best find.
#pragma once

#include "fields/map.h"
#include "fuzz/byte_analysis.h"
#include "report/rerun.h"

enum {
    ANALYSED_INPUTS_MAX = 4,
};

struct analysed_input {
    const struct played *input;
    uint8_t *data;
    float *fitness;
    struct field_map fields;
    uint32_t size;
    bool coarse; // the analysis was cut short, so some bytes have their neighbourhood's fitness
};

struct analysed_input_list {
    struct analysed_input items[ANALYSED_INPUTS_MAX];
    size_t count;
};

// Spends at most about `seconds`. The list must be closed even after a failure.
bool analysed_inputs_open(struct analysed_input_list *list, const struct rerun *rerun,
                          struct target *target, const struct analysis_options *options,
                          uint64_t seconds, struct error *error);
void analysed_inputs_close(struct analysed_input_list *list);
