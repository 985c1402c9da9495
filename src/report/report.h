// All that is known of a campaign, and the forms that show it.
#pragma once

#include <stdio.h>

#include "report/analysed_inputs.h"
#include "report/blockers.h"
#include "report/changed_code.h"
#include "report/timeline.h"
#include "triage/triage.h"

struct report {
    const struct archive *archive;
    const struct target *target;
    char *const *command;    // TARGET ARGS
    bool has_other_launches; // as in the setup
    struct timeline timeline;
    struct rerun rerun;
    struct coverage_map coverage_map;
    struct blocker_list blockers;
    struct analysed_input_list analysed_inputs;
    struct changed_code changed_code;
    char *stall; // as stall_read gives it
    struct symbols *symbols;
    const struct triage *triage; // its omissions are those of the whole report
};

struct report_setup {
    const struct archive *archive;
    struct target *target;
    struct triage *triage;   // of the archive; what else is not examined is added to it
    bool has_other_launches; // some instance ran the target in another way than `target` does
    const struct log *log;
    struct analysis_options analysis;
    uint64_t seconds;         // for running the corpus again
    const char *changes_path; // --changed; or NULL
    bool is_for_page;         // only that shows byte analyses
};

// Runs the target. Being told to stop is no failure, but leaves a report that is not worth writing.
// The report must not move, and must be closed even after a failure.
bool report_open(struct report *report, const struct report_setup *setup, struct error *error);
void report_close(struct report *report);

void report_write_page(FILE *out, const struct report *report);
void report_write_text(FILE *out, const struct report *report);
void report_write_json(FILE *out, const struct report *report);

// The distinct bugs that are hangs, or else the others, and the inputs that show them.
struct bug_range {
    const struct bug *bugs;
    size_t count, inputs;
};

struct bug_range report_bugs(const struct report *report, bool hangs);

// TARGET ARGS for a shell, without secrets. The caller frees it.
char *report_command_line(const struct report *report);

// The frames at a function's start. The last is its own, and has a name even without a symbol.
struct frame_list report_frames_of(const struct report *report, const struct module *module,
                                   const struct function *function);
// That name. The caller frees it.
char *report_function_name(const struct report *report, const struct module *module,
                           const struct function *function);
