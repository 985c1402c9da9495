// Fills a batch with mutants of a text.
#pragma once

#include <iconv.h>

#include "fuzz/round.h"
#include "fuzz/text/edits.h"
#include "fuzz/text/packing.h"

enum text_form {
    FORM_PLAIN,
    FORM_UTF16, // with a byte order mark
    FORM_PACKED,
    FORMS,
};

struct text_style {
    enum text_form form;
    bool edits_characters; // with a mutant's last change
};

struct text_drafter {
    struct text base, drafts[2];
    iconv_t encoders[2];                 // to UTF-16, in each byte order
    struct pack packs[BATCH_MAX_INPUTS]; // of the batch, in that form
};

void text_drafter_open(struct text_drafter *drafter);
void text_drafter_close(struct text_drafter *drafter);

// Puts the constants that lie around a word of the text in its place, unless they have been learnt.
void text_draft_neighbours(struct text_drafter *drafter, struct round *round,
                           const struct text *text, uint32_t word, const struct sources *sources);

// The batch may stay empty, if no change fits.
void text_draft_batch(struct text_drafter *drafter, struct round *round, struct input whole,
                      const struct sources *sources, struct text_style style);
