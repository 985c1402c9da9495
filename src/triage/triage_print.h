// The result of triage, for people and for programs. docs/reference.md describes each form.
#pragma once

#include <stdio.h>

#include "triage/triage.h"

enum {
    TRIAGE_JSON_VERSION = 1
};

void triage_print_text(FILE *out, const struct triage *triage);
void triage_print_json(FILE *out, const struct triage *triage, char *const *target);
void triage_print_sarif(FILE *out, const struct triage *triage, const char *program);
// One backtrace of the text form, up to `limit` frames from its culprit on.
void triage_print_frames(FILE *out, const char *heading, const struct frame_list *frames,
                         size_t limit);
