// Text for reports, with $NAME where the value of a secret variable stood.
//
// The secrets are those of our environment, of its AFL_TARGET_ENV, and of `further`, which is a
// NULL-terminated list of NAME=VALUE, or NULL. The caller frees each result.
#pragma once

#include <stdint.h>
#include <stdio.h>

char *redact_text(const char *text, char *const *further);
// For printable text that a target wrote, which may hold a secret cut short, or one line of it.
char *redact_message(const char *text, char *const *further);

// Writes `*` over each value, for data whose size must stay.
void redact_bytes(uint8_t *data, size_t size, char *const *further);

// As shell_line. A shell that has the variables reads the same words from it.
char *redact_line(char *const *words, char *const *further);

// The variable's name, spelled so that a shell takes it for a name and nothing more.
void redact_put_name(FILE *out, const char *assignment);
