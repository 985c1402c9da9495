// Random edits of a text's characters, for the target's lexer more than for its parser.
#pragma once

#include "fuzz/text/edits.h"

// Draws one change. False if it does not fit the text, this time.
bool text_draw_character_change(const struct text *text, struct random *random,
                                struct text_change *change);
