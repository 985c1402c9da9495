// The diagnosis of a panic, with its cause. These give false if the run shows none.
#pragma once

#include "backends/native/inspection.h"
#include "triage/crashed_process.h"

// `crashed` is that of the inspection's crash dump, or NULL.
bool panic_diagnose_go(struct diagnosis *diagnosis, const struct inspection *inspection,
                       const struct crashed_process *crashed, struct symbols *symbols,
                       const char *program);
bool panic_diagnose_rust(struct diagnosis *diagnosis, const struct inspection *inspection,
                         const struct crashed_process *crashed, struct symbols *symbols);
