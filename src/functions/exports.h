// A library's candidates: its exports, with the signatures that are worth a guess.
#pragma once

#include "base/error.h"
#include "functions/candidates.h"

bool exports_find(struct candidates *list, const char *path, struct error *error);
