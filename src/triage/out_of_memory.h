// The diagnosis of a run that was stopped at the memory limit, with its cause.
#pragma once

#include "backends/native/inspection.h"
#include "triage/symbols.h"

// Blames the place whose blocks hold the most memory. It writes over the inspection's crash dump.
void out_of_memory_diagnose(struct diagnosis *diagnosis, struct inspection *inspection,
                            struct symbols *symbols);
