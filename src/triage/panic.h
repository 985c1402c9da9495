// The diagnosis of a panic, with its cause. These give false if the run shows none.
#pragma once

#include "exec/native/inspection.h"
#include "triage/crashed_process.h"

// `scene` is that of the inquest's testimony, or NULL.
bool panic_diagnose_go(struct diagnosis *diagnosis, const struct inquest *inquest,
                       const struct scene *scene, struct symbols *symbols, const char *program);
bool panic_diagnose_rust(struct diagnosis *diagnosis, const struct inquest *inquest,
                         const struct scene *scene, struct symbols *symbols);
