// The options that a campaign was started with, and which of them may be taken from its folder.
#pragma once

#include "archive/archive_setup.h"
#include "cli/options.h"

// Fills a zeroed struct, which then points into the setup. `notes` takes whole lines for the user.
void stored_options_read(struct options *stored, const struct archive_setup *setup, FILE *notes);

// Fills the gaps in what was typed, with nothing that loosens the sandbox.
void stored_options_inherit(struct options *options, const struct options *stored);

// Names the stored options that would loosen it and were not typed. Their paths start at `home`.
void stored_options_note_refused(FILE *notes, const struct options *typed,
                                 const struct options *stored, const char *home);
