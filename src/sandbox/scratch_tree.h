// Removing what a target left behind: folders of any mode and depth. Links are never followed.
// Failure leaves the cause in errno.
#pragma once

#include <stdbool.h>

// Says whether the entry `name` stays.
typedef bool tree_filter(const void *context, const char *name);

// Empties the open directory, but for the entries that `keep` (which may be NULL) accepts.
bool tree_empty(int directory, tree_filter *keep, const void *context);

// Removes `name`, whatever it is, if it exists. `parent` may be AT_FDCWD.
bool tree_remove(int parent, const char *name);
