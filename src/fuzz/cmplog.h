// How a stage sees operands. The cmplog executor's runs are never judged: its edges may not be the
// executor's.
#pragma once

#include "fuzz/round.h"

// Runs the batch under the cmplog executor. Without one, every run is lost. The stage must then
// call round_flush, to have the inputs judged, or cmplog_dismiss.
void cmplog_execute(struct round *round, struct site_list sites);

// Empties the batch. Only the inputs that crashed the cmplog executor, or showed it new coverage,
// are run again and judged.
bool cmplog_dismiss(struct round *round, struct error *error);

// Gives a copy of the operands of one input, which the caller frees. It is empty on any mishap.
struct operand_log cmplog_of(struct round *round, struct input input);

// The operands of some sites, which last until the next run.
struct operand_log cmplog_at(struct round *round, struct input input, struct site_list sites);

// NULL if the run did not get there.
const struct operands *operand_log_find(struct operand_log log, uint32_t site, uint32_t turn);

struct operand_log operand_log_copy(struct operand_log log);
void operand_log_free(struct operand_log log);
