#include "instrument/cases/shared.h"
#include "runtime/client.h"

// The worker stops after a run with a hit, so that every hit in the map is that run's.
static void end_run(uint32_t index, bool *is_full)
{
    bool has_hit = ((const struct case_map *)SHARED->clients.cases)->has_hit;
    SHARED->results.runs[index].has_new_case = has_hit;
    *is_full |= has_hit;
}

const struct runtime_client cases_runtime = {.end_run = end_run};
