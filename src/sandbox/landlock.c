#include "sandbox/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

// What Debian 12's headers lack, and the version of the ABI that brought each.
#define RIGHT_REFER    (1ULL << 13)
#define RIGHT_TRUNCATE (1ULL << 14)
#define SCOPE_SIGNAL   (1ULL << 1)
enum {
    ABI_REFER = 2,
    ABI_TRUNCATE = 3,
    ABI_SCOPES = 6,
};
struct ruleset_attributes {
    uint64_t files, network, scopes;
};

#define FILE_RIGHTS   (LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE)
#define DEVICE_RIGHTS (LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)

static long abi_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

unsigned landlock_means(unsigned without)
{
    long abi = without & MEANS_LANDLOCK ? 0 : abi_version();
    return ~without &
           ((abi > 0 ? MEANS_LANDLOCK : 0U) | (abi >= ABI_TRUNCATE ? MEANS_LANDLOCK_TRUNCATE : 0U) |
            (abi >= ABI_SCOPES ? MEANS_LANDLOCK_SIGNALS : 0U));
}

static uint64_t write_rights(const struct sandbox *sandbox)
{
    return LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
           LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
           LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
           LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM | DEVICE_RIGHTS |
           (abi_version() >= ABI_REFER ? RIGHT_REFER : 0) |
           (sandbox_has(sandbox, MEANS_LANDLOCK_TRUNCATE) ? RIGHT_TRUNCATE : 0);
}

static bool allow_fd(int ruleset, int fd, uint64_t rights)
{
    struct stat status;
    bool is_folder = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    // A device node in a folder would be a way out of it.
    struct landlock_path_beneath_attr rule = {
        .allowed_access = rights & (is_folder ? ~DEVICE_RIGHTS : FILE_RIGHTS),
        .parent_fd = fd,
    };
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static bool allow(int ruleset, const char *path, uint64_t rights)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = allow_fd(ruleset, fd, rights);
    close(fd);
    return ok;
}

static bool add_rules(int ruleset, const struct sandbox *sandbox, uint64_t rights)
{
    // These may fail: a device can be missing, and a pipe neither takes nor needs a rule.
    static const char *const devices[] = {"/dev/null", "/dev/zero", "/dev/full"};
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        allow(ruleset, devices[i], rights);
    allow_fd(ruleset, STDOUT_FILENO, rights);
    allow_fd(ruleset, STDERR_FILENO, rights);

    for (size_t i = 0; i < sandbox->place_count; i++)
        if (!allow(ruleset, sandbox->places[i], rights))
            return false;
    return true;
}

bool landlock_enter(const struct sandbox *sandbox)
{
    // An older kernel accepts the longer struct as long as the fields that it lacks are zero.
    struct ruleset_attributes attributes = {
        .files = write_rights(sandbox),
        .scopes = sandbox_has(sandbox, MEANS_LANDLOCK_SIGNALS) ? SCOPE_SIGNAL : 0,
    };
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    if (ruleset < 0)
        return false;
    bool ok = add_rules(ruleset, sandbox, attributes.files) &&
              syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
    close(ruleset);
    return ok;
}
