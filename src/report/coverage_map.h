// Edges laid over the code of the traced modules: what has run, by module and by function.
#pragma once

#include "model/cfg/reach.h"
#include "model/modules.h"
#include "report/rerun.h"

struct coverage {
    struct ratio instructions;
    struct ratio branches; // each conditional branch counts twice, once for each way
    struct ratio functions;
};

// A traced module that the runs made use of.
struct module_coverage {
    const struct module *module;
    struct cfg cfg;
    struct reach reach;
    struct coverage coverage;
    uint64_t edges; // that start in it
};

struct coverage_map {
    struct module_coverage **items; // the one with the most edges first
    size_t count;
    struct module_coverage **by_module; // by a module's index; NULL if it has none
    bool *too_large;                    // likewise: it has edges, but was not analysed
    size_t module_count;
    struct coverage coverage;
    uint64_t edges; // as a campaign counts them: without those that only start-up makes
};

// A module that is too large to analyse is named in the log and left out.
void coverage_map_open(struct coverage_map *coverage_map, const struct target *target,
                       const struct rerun *rerun, const struct log *log);
void coverage_map_close(struct coverage_map *coverage_map);

// Nothing for a table of stubs.
struct coverage function_coverage(const struct module_coverage *module_coverage, uint32_t index);
