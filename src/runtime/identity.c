#include "runtime/identity.h"

#include <unistd.h>

#include "runtime/guest.h"
#include "runtime/paths.h"
#include "runtime/syscalls.h"

#define UNCHANGED UINT32_MAX

static bool is_about_group(long number)
{
    return number == __NR_getgid || number == __NR_getegid || number == __NR_getresgid ||
           number == __NR_setgid || number == __NR_setregid || number == __NR_setresgid;
}

static struct credentials *identity_of(struct guest *guest)
{
    struct credentials *identity = &guest->state.identity;
    if (!identity->is_changed) {
        sys(getresuid, &identity->user.real, &identity->user.effective, &identity->user.saved);
        sys(getresgid, &identity->group.real, &identity->group.effective, &identity->group.saved);
    }
    identity->is_changed = true;
    return identity;
}

long identity_get(struct thread *thread, struct syscall *call)
{
    const struct credentials *identity = &thread->guest->state.identity;
    struct ids ids = is_about_group(call->number) ? identity->group : identity->user;
    if (!identity->is_changed)
        return forward(call);
    if (call->number != __NR_getresuid && call->number != __NR_getresgid)
        return call->number == __NR_getuid || call->number == __NR_getgid ? ids.real
                                                                          : ids.effective;
    return copy_out(call->arg[0], &ids.real, sizeof ids.real) ||
                   copy_out(call->arg[1], &ids.effective, sizeof ids.real) ||
                   copy_out(call->arg[2], &ids.saved, sizeof ids.real)
               ? -EFAULT
               : 0;
}

static struct ids wanted_by(const struct syscall *call, struct ids old, bool is_root)
{
    uint32_t first = (uint32_t)call->arg[0], second = (uint32_t)call->arg[1];
    if (call->number == __NR_setuid || call->number == __NR_setgid)
        return is_root ? (struct ids){first, first, first}
                       : (struct ids){UNCHANGED, first, UNCHANGED};
    if (call->number == __NR_setresuid || call->number == __NR_setresgid)
        return (struct ids){first, second, (uint32_t)call->arg[2]};
    bool saves = first != UNCHANGED || (second != UNCHANGED && second != old.real);
    return (struct ids){first, second,
                        !saves                ? UNCHANGED
                        : second == UNCHANGED ? old.effective
                                              : second};
}

static bool take(uint32_t *id, uint32_t wanted, struct ids old, bool is_root)
{
    *id = wanted == UNCHANGED ? *id : wanted;
    return is_root || *id == old.real || *id == old.effective || *id == old.saved;
}

long identity_set(struct thread *thread, struct syscall *call)
{
    if (!network_is_emulated())
        return syscalls_forward_unknown(thread, call);
    struct credentials *identity = identity_of(thread->guest);
    struct ids *kept = is_about_group(call->number) ? &identity->group : &identity->user,
               ids = *kept;
    bool is_root = identity->user.effective == 0;
    struct ids wanted = wanted_by(call, ids, is_root);
    // glibc has every thread make the same call, where the kernel keeps ids for each.
    bool is_repeated =
        thread->guest->state.scheduler.first->next && wanted.effective == ids.effective;
    if (!is_repeated && (!take(&ids.real, wanted.real, *kept, is_root) ||
                         !take(&ids.effective, wanted.effective, *kept, is_root) ||
                         !take(&ids.saved, wanted.saved, *kept, is_root)))
        return -EPERM;
    *kept = ids;
    return 0;
}

long identity_grant(struct thread *thread, struct syscall *call)
{
    if (!network_is_emulated())
        return syscalls_forward_unknown(thread, call);
    return call->number == __NR_capset || identity_of(thread->guest)->user.effective == 0 ? 0
                                                                                          : -EPERM;
}

void identity_anchor(const struct guest *guest, uint64_t *path, char room[PATH_BYTES])
{
    const char *root = guest->state.identity.root;
    char *end = append_string(room, root);
    size_t size = copy_readable(end, *path, (size_t)(room + PATH_BYTES - 1 - end));
    end[size] = '\0';
    if (*end == '/')
        *path = (uint64_t)room;
}

long identity_chroot(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (!network_is_emulated())
        return syscalls_forward_unknown(thread, call);
    struct credentials *identity = identity_of(guest);
    if (identity->user.effective != 0)
        return -EPERM;
    // Only the kernel can resolve the path, which it does by going there.
    char here[PATH_BYTES] = "";
    sys(getcwd, here, sizeof here);
    long result = paths_serve(thread, &(struct syscall){__NR_chdir, {call->arg[0]}});
    if (result != 0)
        return result;
    char *root = pool_take(guest, PATH_BYTES);
    sys(getcwd, root, PATH_BYTES);
    identity->root = root[1] ? root : NULL;
    sys(chdir, here);
    paths_note_directory(guest);
    return 0;
}

long identity_getcwd(struct thread *thread, struct syscall *call)
{
    const char *root = thread->guest->state.identity.root;
    char path[PATH_BYTES] = "";
    const char *rest = root && sys(getcwd, path, sizeof path) > 0 ? string_after(path, root) : NULL;
    if (!rest)
        return forward(call);
    rest = *rest ? rest : "/";
    size_t size = string_length(rest) + 1;
    return size > call->arg[1]                  ? -ERANGE
           : copy_out(call->arg[0], rest, size) ? -EFAULT
                                                : (long)size;
}
