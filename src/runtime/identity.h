// A server that changes its user or its root directory. The kernel is not told, since the runtime
// needs /proc and the scratch directory, and could not undo it. So the guest keeps its rights.
#pragma once

#include "runtime/thread.h"

// A zeroed struct is the kernel's.
struct credentials {
    bool is_changed;
    struct ids {
        uint32_t real, effective, saved;
    } user, group;
    char *root; // PATH_BYTES in the pool, or NULL
};

// getuid, getresgid and their kin; and the calls that set them.
long identity_get(struct thread *thread, struct syscall *call);
long identity_set(struct thread *thread, struct syscall *call);
// setgroups and capset.
long identity_grant(struct thread *thread, struct syscall *call);

long identity_chroot(struct thread *thread, struct syscall *call);
long identity_getcwd(struct thread *thread, struct syscall *call);
// Makes a path of the guest's one that the kernel understands, perhaps in `room`.
void identity_anchor(const struct guest *guest, uint64_t *path, char room[PATH_BYTES]);
