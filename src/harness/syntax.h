// The words and punctuation of --function. These functions cut their text up in place.
#pragma once

#include <stddef.h>

#include "abi/driver.h"

char *syntax_trim(char *text);

// Whether all quotes and parentheses are closed.
bool syntax_is_balanced(const char *text);

// Like strsep, but trims, and passes over what is in quotes or parentheses.
char *syntax_take_item(char **rest, char separator);

// The opening one of the parentheses that end the text, or NULL.
char *syntax_last_parentheses(char *text);

// Takes `WORD =` from the front of `*rest`, and gives the word; or NULL.
char *syntax_take_assignee(char **rest);

bool syntax_is_identifier(const char *text);

// Undoes C's escapes, and gives the size with a NUL; or 0 if it is not one quoted string.
size_t syntax_unquote(char *text);

// An integer, NULL, a double or a float, as C writes them.
bool syntax_read_number(const char *text, struct plan_operand *operand);
