#include "sandbox/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "sandbox/new_root.h"

enum {
    HELPER_STACK_BYTES = 128 << 10
};

// What the child that makes the namespaces leaves in our descriptor table.
struct namespace_files {
    int spaces[SPACE_COUNT];
    int directory;
    bool done;
    struct error error; // if the namespaces are there, but not the new root; else empty
};

static bool write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = file_write_all(fd, text, strlen(text));
    close(fd);
    return ok;
}

static bool map_to_itself(const char *map, unsigned id)
{
    char line[32];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    return write_setting(map, line);
}

static bool keep(struct namespace_files *made, enum sandbox_space space, const char *path)
{
    made->spaces[space] = open(path, O_RDONLY | O_CLOEXEC);
    return made->spaces[space] >= 0;
}

// Root needs no user namespace, and in one would lose the right to read other users' files.
static bool leave(struct namespace_files *made, int space_flag)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    return unshare(space_flag) == 0 || (unshare(CLONE_NEWUSER | space_flag) == 0 &&
                                        write_setting("/proc/self/setgroups", "deny") &&
                                        map_to_itself("/proc/self/uid_map", user) &&
                                        map_to_itself("/proc/self/gid_map", group) &&
                                        keep(made, SPACE_USER, "/proc/self/ns/user"));
}

static bool leave_our_network(struct namespace_files *made)
{
    if (!leave(made, CLONE_NEWNET))
        return false;
    // Any user may bind any port, and may do so again as soon as the last run has ended.
    write_setting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    write_setting("/proc/sys/net/ipv4/tcp_max_tw_buckets", "0");
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP});
    close(fd);
    return keep(made, SPACE_NETWORK, "/proc/self/ns/net");
}

static bool set_attributes(int base, const char *path, uint64_t attributes)
{
    struct mount_attr change = {.attr_set = attributes};
    return mount_setattr(base, path, AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0;
}

// Makes every mount read-only and closes its devices, but for copies of the exceptions, which are
// taken before and mounted after.
static bool seal_files(const struct sandbox *sandbox)
{
    static const char *const devices[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                          "/dev/urandom"};
    size_t count = COUNT_OF(devices) + sandbox->place_count - 1;
    struct exception {
        const char *path;
        int copy;
    } *exceptions = allocate(count, sizeof *exceptions);

    bool ok = mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
    for (size_t i = 0; i < count; i++) {
        bool is_device = i < COUNT_OF(devices);
        const char *path = is_device ? devices[i] : sandbox->places[i - COUNT_OF(devices) + 1];
        int copy = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
        exceptions[i] = (struct exception){path, copy};
        // A device may be missing. On a read-only mount it takes writes, but no chmod.
        ok = ok &&
             (copy < 0 ? is_device : !is_device || set_attributes(copy, "", MOUNT_ATTR_RDONLY));
    }
    ok = ok && set_attributes(AT_FDCWD, "/", MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV);
    for (const struct exception *one = exceptions; one < exceptions + count; one++) {
        if (one->copy < 0)
            continue;
        ok = ok && move_mount(one->copy, "", AT_FDCWD, one->path, MOVE_MOUNT_F_EMPTY_PATH) == 0;
        close(one->copy);
    }
    free(exceptions);
    return ok;
}

// The parent is covered too, since outside the namespace `directory` will be a link.
static bool mount_scratch(const char *directory)
{
    char *parent = dirname(format_string("%s", directory));
    char *bounds =
        format_string("mode=700,size=%dm,nr_inodes=%d", SCRATCH_LIMIT_MB, SCRATCH_FILE_LIMIT);
    bool ok = mount("truzz-pt", parent, "tmpfs", 0, "mode=700") == 0 &&
              mkdir(directory, S_IRWXU) == 0 &&
              set_attributes(AT_FDCWD, parent, MOUNT_ATTR_RDONLY) &&
              mount("truzz-pt", directory, "tmpfs", MS_NOSUID | MS_NODEV, bounds) == 0;
    free(bounds);
    free(parent);
    return ok;
}

static bool keep_scratch(struct namespace_files *made, const char *directory)
{
    made->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return made->directory >= 0;
}

static struct namespace_files make_spaces(const struct sandbox *sandbox)
{
    struct namespace_files result = {.spaces = {-1, -1, -1}, .directory = -1};
    struct namespace_files *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return result;
    *shared = result;

    pid_t helper = (pid_t)syscall(SYS_clone, CLONE_FILES, NULL, NULL, NULL, 0);
    if (helper == 0) {
        shared->done = leave(shared, CLONE_NEWNS) &&
                       (sandbox->options.allow_network || leave_our_network(shared)) &&
                       seal_files(sandbox) && mount_scratch(sandbox->places[0]) &&
                       (!sandbox->options.root || new_root_enter(sandbox, &shared->error)) &&
                       keep_scratch(shared, sandbox->places[0]) &&
                       keep(shared, SPACE_MOUNT, "/proc/self/ns/mnt");
        _exit(0);
    }
    if (helper > 0)
        TEMP_FAILURE_RETRY(waitpid(helper, NULL, __WALL));
    result = *shared;
    munmap(shared, sizeof *shared);
    return result;
}

// Has `directory` lead to the same files for us as for the target.
static bool link_scratch(const char *directory, int fd)
{
    char *self = realpath("/proc/self", NULL);
    char *destination = format_string("%s/fd/%d", self ? self : "/proc/self", fd);
    bool ok = rmdir(directory) == 0 && symlink(destination, directory) == 0;
    free(destination);
    free(self);
    return ok;
}

bool spaces_open(struct sandbox *sandbox, struct error *error)
{
    struct namespace_files made = make_spaces(sandbox);
    memcpy(sandbox->spaces, made.spaces, sizeof sandbox->spaces);
    sandbox->bounded_directory = made.directory;
    if (!made.done) {
        spaces_close(sandbox);
        return !*made.error.message || fail(error, "%s", made.error.message);
    }
    sandbox->means |= MEANS_NAMESPACES;
    return link_scratch(sandbox->places[0], made.directory) ||
           fail(error, "cannot replace %s: %s; see that nothing else uses it", sandbox->places[0],
                strerror(errno));
}

static void release(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void spaces_close(struct sandbox *sandbox)
{
    for (int space = 0; space < SPACE_COUNT; space++)
        release(&sandbox->spaces[space]);
    release(&sandbox->bounded_directory);
}

bool spaces_enter(const struct sandbox *sandbox, const int descriptors[SPACE_COUNT])
{
    for (int space = 0; space < SPACE_COUNT; space++)
        if (sandbox->spaces[space] >= 0 && setns(descriptors[space], 0) != 0)
            return false;
    return true;
}

struct call {
    const struct sandbox *sandbox;
    bool (*function)(void *context);
    void *context;
    int failure; // an errno, or 0
};

static int make_call(void *argument)
{
    struct call *call = argument;
    bool ok = spaces_enter(call->sandbox, call->sandbox->spaces) && call->function(call->context);
    call->failure = ok ? 0 : errno ? errno : EINVAL;
    return 0;
}

// A fork would copy the page tables of all that we hold. This helper shares them, and we wait.
bool spaces_call(const struct sandbox *sandbox, bool (*function)(void *context), void *context)
{
    struct call call = {sandbox, function, context, ECHILD};
    char *stack = allocate_aligned(HELPER_STACK_BYTES, 1);
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    pid_t helper =
        clone(make_call, stack + HELPER_STACK_BYTES, CLONE_VM | CLONE_VFORK | CLONE_FILES, &call);
    if (helper < 0)
        call.failure = errno;
    else
        waitpid(helper, NULL, __WALL);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    free(stack);
    errno = call.failure;
    return !call.failure;
}

static bool make_network(void *made)
{
    return leave_our_network(made);
}

bool spaces_add_network(struct sandbox *sandbox, struct error *error)
{
    if (sandbox->spaces[SPACE_NETWORK] >= 0)
        return true;
    // Without these options, the sandbox has been refused its namespaces, and allows no socket.
    bool may_try = sandbox->options.off || sandbox->options.allow_network;
    struct namespace_files made = {.spaces = {sandbox->spaces[SPACE_USER], -1, -1}};
    // Not among the target's mounts, where the new network's settings could not be written.
    const struct sandbox only_user = {.spaces = {sandbox->spaces[SPACE_USER], -1, -1}};
    if (may_try && spaces_call(&only_user, make_network, &made)) {
        sandbox->spaces[SPACE_USER] = made.spaces[SPACE_USER];
        sandbox->spaces[SPACE_NETWORK] = made.spaces[SPACE_NETWORK];
        sandbox->has_added_network = true;
        return true;
    }
    if (made.spaces[SPACE_USER] != sandbox->spaces[SPACE_USER])
        release(&made.spaces[SPACE_USER]);
    return fail(error,
                "a session over a real socket needs a private network, and namespaces are refused "
                "here; use Linux 5.12 or later, and allow user namespaces (sysctl "
                "user.max_user_namespaces, AppArmor, the container's seccomp profile) or run as "
                "root");
}
