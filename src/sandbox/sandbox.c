#include "sandbox/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "sandbox/landlock.h"
#include "sandbox/namespaces.h"
#include "sandbox/process_tree.h"
#include "sandbox/seccomp.h"

static bool add_place(struct sandbox *sandbox, const char *path, struct error *error)
{
    char *place = realpath(path, NULL);
    if (!place)
        return fail(error, "cannot let the target write to %s: %s; create it first", path,
                    strerror(errno));
    sandbox->places[sandbox->place_count++] = place;
    return strcmp(place, "/") != 0 ||
           fail(error, "%s holds every file; name a folder in it, or use --no-sandbox", path);
}

static bool add_places(struct sandbox *sandbox, const char *directory, const char *input_file,
                       struct error *error)
{
    const char *const *writable = sandbox->options.writable;
    size_t count = 0;
    while (writable && writable[count])
        count++;
    sandbox->places = allocate(count + 2, sizeof *sandbox->places);

    bool ok = add_place(sandbox, directory, error) &&
              (!input_file || add_place(sandbox, input_file, error));
    for (size_t i = 0; ok && i < count; i++)
        ok = add_place(sandbox, writable[i], error);
    return ok;
}

bool sandbox_open(struct sandbox *sandbox, const struct sandbox_options *options,
                  const char *directory, const char *input_file, struct error *error)
{
    *sandbox =
        (struct sandbox){.options = *options, .spaces = {-1, -1, -1}, .bounded_directory = -1};
    if (options->off)
        return !options->root ||
               fail(error, "--sysroot needs the sandbox's mount namespace; drop --no-sandbox, and "
                           "loosen it with --allow-write and --allow-network");
    if (!add_places(sandbox, directory, input_file, error))
        return false;

    sandbox->means = landlock_means(options->without) | filter_means(options->without);
    if (!(options->without & MEANS_PROCESS_TREE) && process_tree_available())
        sandbox->means |= MEANS_PROCESS_TREE;
    if (!(options->without & MEANS_NAMESPACES) && !spaces_open(sandbox, error))
        return false;
    if (options->root && !sandbox_has(sandbox, MEANS_NAMESPACES))
        return fail(error,
                    "--sysroot needs a mount namespace, which is refused here; use Linux 5.12 or "
                    "later, and allow user namespaces (sysctl user.max_user_namespaces, AppArmor, "
                    "the container's seccomp profile) or run as root");
    return !sandbox_has(sandbox, MEANS_SECCOMP) || filter_build(sandbox, error);
}

void sandbox_close(struct sandbox *sandbox)
{
    if (sandbox_has(sandbox, MEANS_NAMESPACES) || sandbox->has_added_network)
        spaces_close(sandbox);
    for (size_t i = 0; i < sandbox->place_count; i++)
        free(sandbox->places[i]);
    free(sandbox->places);
    free(sandbox->filter.filter);
    *sandbox = (struct sandbox){0};
}

// Each thing that a target must not do, and the means of which any one prevents it.
static const struct {
    unsigned means;
    bool is_network;
    const char *lacking, *action;
} guards[] = {
    {MEANS_NAMESPACES | MEANS_LANDLOCK, false, "namespaces or Landlock",
     "create, change and delete files outside its scratch directory"},
    {MEANS_LANDLOCK, false, "Landlock", "write to named pipes outside its scratch directory"},
    {MEANS_NAMESPACES | MEANS_SUPERVISOR, false, "namespaces or seccomp notification",
     "change the mode, owner, times and attributes of any file"},
    {MEANS_NAMESPACES | MEANS_SUPERVISOR | MEANS_LANDLOCK_TRUNCATE, false,
     "namespaces, seccomp notification or Landlock 3", "truncate any file"},
    {MEANS_NAMESPACES | MEANS_SECCOMP, true, "namespaces or seccomp", "reach the network"},
    {MEANS_SUPERVISOR, true, "seccomp notification", "reach other programs' Unix sockets"},
    {MEANS_LANDLOCK_SIGNALS | MEANS_SUPERVISOR, false, "Landlock 6 or seccomp notification",
     "signal other processes"},
    {MEANS_LANDLOCK | MEANS_SECCOMP, false, "Landlock or seccomp", "trace other processes"},
    {MEANS_SECCOMP, false, "seccomp",
     "change other processes' limits and priority, and use io_uring, System V IPC and key rings"},
    {MEANS_PROCESS_TREE, false, "/proc/PID/task/TID/children",
     "take any amount of memory (but for -m) and start any number of processes"},
};

void sandbox_describe(const struct sandbox *sandbox, const struct log *log)
{
    if (sandbox->options.off) {
        log_note(log, "--no-sandbox: the target can do whatever this user can");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(guards); i++)
        if (!sandbox_has(sandbox, guards[i].means) &&
            !(guards[i].is_network && sandbox->options.allow_network))
            log_note(log, "without %s, the target can %s; run it as a user with nothing to lose",
                     guards[i].lacking, guards[i].action);
}

static bool drop_capabilities(void)
{
    const uint32_t kept = KEPT_CAPABILITIES;
    // Or else execve would try to give them back, and turn ASLR on again as it does for set-uid.
    for (unsigned number = 0; geteuid() == 0 && prctl(PR_CAPBSET_READ, number) >= 0; number++)
        if (number >= 32 || !(kept >> number & 1))
            prctl(PR_CAPBSET_DROP, number);

    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    sets[0] =
        (struct __user_cap_data_struct){sets[0].effective & kept, sets[0].permitted & kept, 0};
    sets[1] = (struct __user_cap_data_struct){0};
    return syscall(SYS_capset, &header, sets) == 0;
}

bool sandbox_enter(const struct sandbox *sandbox, int *listener, struct error *error)
{
    *listener = -1;
    if (sandbox->options.off)
        return true;

    const char *failed = NULL;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !drop_capabilities())
        failed = "by dropping privileges";
    else if (sandbox_has(sandbox, MEANS_LANDLOCK) && !landlock_enter(sandbox))
        failed = "with Landlock";
    else if (sandbox_has(sandbox, MEANS_SECCOMP) && !filter_enter(sandbox, listener))
        failed = "with seccomp";
    return !failed || fail(error,
                           "cannot confine the target %s: %s; leave the paths of -f and "
                           "--allow-write in place, or use --no-sandbox",
                           failed, strerror(errno));
}
