// The files that commands write when their work is done.
#pragma once

#include <stdbool.h>

#include "base/draft.h"
#include "base/error.h"

// Finds a mistake in the path before the work. It opens nothing, which would end a pipe's reader.
bool output_file_check(const char *path, struct error *error);

// Finishes the draft, writes it as file_publish does, and frees it.
bool output_file_write(const char *path, struct draft *draft, struct error *error);
