// The parts of the report's page, and what they share.
#pragma once

#include "base/figures.h"
#include "html/html.h"
#include "report/report.h"

void page_bugs(FILE *out, const struct report *report);
void page_hangs(FILE *out, const struct report *report);
void page_changes(FILE *out, const struct report *report);
void page_coverage(FILE *out, const struct report *report);
void page_blockers(FILE *out, const struct report *report);
void page_validation(FILE *out, const struct report *report);
void page_validation_tile(FILE *out, const struct report *report);
void page_seeds(FILE *out, const struct report *report);
void page_fields(FILE *out, const struct analysed_input *input);

// `12.5%`, or `n/a` of nothing.
struct figure percentage(struct ratio ratio);

// Text that may be of any length, cut to about `limit` bytes and an ellipsis.
void page_clipped(FILE *out, const char *text, size_t limit);

// A function's symbol, or sub_ADDRESS as a disassembler would call it.
void page_function_name(FILE *out, const struct report *report, const struct module *module,
                        const struct function *function);
void page_clues(FILE *out, const struct clues *clues);

// An input by its instance, folder and id, with the whole path as a tool tip.
void page_input_name(FILE *out, const struct report *report, const char *path);
