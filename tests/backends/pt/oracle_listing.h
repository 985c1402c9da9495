// The oracle, for tests that link the product: its headers and those of tests/system share names.
#pragma once

// What `edges` must print for `program` on `text`. `argument` is "@@" or NULL. The caller frees it.
char *oracle_listing(const char *text, const char *program, const char *argument);
