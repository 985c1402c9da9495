// Chooses the back ends of a comparison's two sides, and measures one after the other.
#pragma once

#include "compare/compare_side.h"
#include "target/workload.h"

// The workload is open and has the plan's inputs. A trace that is NULL is chosen here. Side B has
// `program` in place of the workload's, unless that is NULL. Inputs whose runs were lost are added
// to `omissions`. The sides must be closed even after a failure.
bool compare_measure(struct compare_side sides[2], struct workload *workload,
                     const struct back_end *const traces[2], const char *program,
                     const struct compare_plan *plan, struct omissions *omissions,
                     struct error *error);
