// What keeps a target from harming the machine. Three means each cover for the others:
//
//     namespaces   a read-only view of all files, a bounded scratch directory, an empty network
//     Landlock     writes, ptrace and, in later versions, signals
//     seccomp      refuses what leads round those, and has the supervisor judge what they miss
//
// This guards against a program gone wrong, not against one written to escape.
#pragma once

#include <linux/capability.h>
#include <linux/filter.h>
#include <stddef.h>

#include "base/error.h"
#include "base/log.h"

enum {
    // Scratch files take memory. This holds two files of the largest size, or a large archive's.
    SCRATCH_LIMIT_MB = 512,
    SCRATCH_FILE_LIMIT = 16384,
    // Resident, over all of the target's processes: what libFuzzer allows too.
    MEMORY_LIMIT_MB = 2048,
    // Processes and threads: a few for each core of a large machine.
    TASK_LIMIT = 1024,
};

// Root stays root to the files that it can reach, and may become another user or change its root
// directory, as servers do. The rest goes.
enum {
    KEPT_CAPABILITIES = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH |
                        1U << CAP_FOWNER | 1U << CAP_FSETID | 1U << CAP_SETGID | 1U << CAP_SETUID |
                        1U << CAP_NET_BIND_SERVICE | 1U << CAP_SYS_CHROOT
};

enum sandbox_means {
    MEANS_NAMESPACES = 1 << 0,
    MEANS_LANDLOCK = 1 << 1,
    MEANS_LANDLOCK_TRUNCATE = 1 << 2, // Linux 6.2
    MEANS_LANDLOCK_SIGNALS = 1 << 3,  // Linux 6.12
    MEANS_SECCOMP = 1 << 4,
    MEANS_SUPERVISOR = 1 << 5,   // seccomp can pass a system call to the supervisor
    MEANS_PROCESS_TREE = 1 << 6, // /proc lists a process's children
};

enum sandbox_space {
    SPACE_USER, // first, since it gives the right to enter the others
    SPACE_MOUNT,
    SPACE_NETWORK,
    SPACE_COUNT,
};

// A zeroed struct is the strictest.
struct sandbox_options {
    bool off;
    bool allow_network;
    bool any_memory;             // lifts MEMORY_LIMIT_MB
    const char *const *writable; // further files and folders; NULL-terminated, or NULL
    unsigned without;            // means to leave unused, as on a kernel that lacks them
    const char *root;            // the tree that the target sees as /, links resolved; or NULL
    // Absolute paths at which it sees our files, where that tree has none. As `writable`, but only
    // sandbox_open reads them.
    char *const *named;
};

struct sandbox {
    struct sandbox_options options;
    unsigned means; // those in use
    char **places;  // what may be written, links resolved; the scratch directory is the first
    size_t place_count;
    int spaces[SPACE_COUNT];  // the namespaces that every process enters; -1 where it stays in ours
    bool has_added_network;   // see spaces_add_network
    int bounded_directory;    // the scratch directory in those namespaces
    struct sock_fprog filter; // for seccomp; built once, and installed in every process
};

// Finds out what the kernel offers. `directory` is empty and alone in its parent; with namespaces
// it becomes a link to a file system of bounded size, which the target sees in its place.
// `input_file` is one more file that may be written, or NULL.
bool sandbox_open(struct sandbox *sandbox, const struct sandbox_options *options,
                  const char *directory, const char *input_file, struct error *error);
void sandbox_close(struct sandbox *sandbox);

// Whether any of `means` is in use.
static inline bool sandbox_has(const struct sandbox *sandbox, unsigned means)
{
    return sandbox->means & means;
}

// Logs each thing that is not enforced here, if any.
void sandbox_describe(const struct sandbox *sandbox, const struct log *log);

// Confines this process and its descendants, once it has entered the namespaces. `listener` becomes
// the descriptor for supervisor_answer, or -1.
bool sandbox_enter(const struct sandbox *sandbox, int *listener, struct error *error);
