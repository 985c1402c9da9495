// Paths as a program sees them whose root is the tree of --sysroot. Throughout, `root` is the
// result of sysroot_resolve, and NULL stands for this machine's root.
#pragma once

#include "base/error.h"

// Checks the folder as typed, which may be NULL. The caller frees `*root`.
bool sysroot_resolve(const char *folder, char **root, struct error *error);

// As realpath, but an absolute path starts at the root, and so does an absolute link. The result is
// a path of ours. Failure leaves the cause in errno.
char *sysroot_realpath(const char *root, const char *path);

// Likewise for a path that the user has typed, which may also be one of ours that leads into the
// tree. A relative one starts in our working directory.
char *sysroot_find(const char *root, const char *path);
