// Command lines, to and from the text that a shell reads.
#pragma once

#include <stdio.h>

// Writes a word in quotes, whether it needs them or not.
void shell_quote(FILE *out, const char *word);

// The words as one line for a shell, quoted where they need it. The caller frees it.
char *shell_line(char *const *words);

// Splits a line as a shell does, for the quoting that is written here: '...', $'...' and \x.
// The caller frees the NULL-terminated result with words_free.
char **words_split(const char *line);
void words_free(char **words);

// Up to the NULL that ends them. No list at all has none.
size_t words_count(char *const *words);
