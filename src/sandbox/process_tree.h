// This process's descendants, as /proc shows them.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Whether the kernel lists a process's children, which process_tree_visit needs.
bool process_tree_available(void);

// Calls `visit` for each descendant until it returns true, and says whether it did. A process that
// comes, goes or is adopted meanwhile may be missed.
bool process_tree_visit(bool (*visit)(pid_t pid, void *context), void *context);
// Likewise, for the descendants of another process.
bool process_tree_visit_below(pid_t root, bool (*visit)(pid_t pid, void *context), void *context);

// Whether a thread of the process does anything but wait; and likewise of any descendant.
bool process_is_running(pid_t pid);
bool process_tree_is_busy(pid_t root);

bool process_tree_has(pid_t process_or_thread);
bool process_tree_has_group(pid_t group);

// The megabytes of resident memory that a fork has taken since it was made.
uint32_t process_growth_mb(pid_t pid);

// The sum of the numbers in the lines of /proc/PID/`file` that start with one of `labels`, which
// ends with NULL. 0 if the process is gone.
uint64_t process_figure(pid_t pid, const char *file, const char *const *labels);
// 0 if the process is gone.
pid_t process_parent(pid_t pid);
