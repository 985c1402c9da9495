#include "runtime/paths.h"

#include <fcntl.h>
#include <unistd.h>

#include "abi/driver.h"
#include "runtime/deferred_files.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum effect {
    UNKNOWN,
    LOOKS,      // changes nothing
    TESTS,      // the same, and gives nothing but its result
    STATS,      // the same, and the argument after the path is a struct stat
    READS_LINK, // the same, and the arguments after the path are a buffer and its size
    OPENS,      // the argument after the path is open's flags
    WRITES,     // sweeping undoes it
    ESCAPES,    // nothing undoes it
};

// Which arguments are paths, counted from 1. If `at`, a directory's descriptor precedes each.
static const struct shape {
    uint8_t effect, paths[2];
    bool at;
} shapes[] = {
    [__NR_open] = {OPENS, {1}, false},           [__NR_openat] = {OPENS, {2}, true},
    [__NR_stat] = {STATS, {1}, false},           [__NR_lstat] = {STATS, {1}, false},
    [__NR_newfstatat] = {STATS, {2}, true},      [__NR_readlink] = {READS_LINK, {1}, false},
    [__NR_readlinkat] = {READS_LINK, {2}, true}, [__NR_statx] = {LOOKS, {2}, true},
    [__NR_statfs] = {LOOKS, {1}, false},         [__NR_access] = {TESTS, {1}, false},
    [__NR_faccessat] = {TESTS, {2}, true},       [__NR_faccessat2] = {TESTS, {2}, true},
    [__NR_getxattr] = {LOOKS, {1}, false},       [__NR_lgetxattr] = {LOOKS, {1}, false},
    [__NR_listxattr] = {LOOKS, {1}, false},      [__NR_llistxattr] = {LOOKS, {1}, false},
    [__NR_truncate] = {WRITES, {1}, false},      [__NR_mkdir] = {WRITES, {1}, false},
    [__NR_mkdirat] = {WRITES, {2}, true},        [__NR_rmdir] = {WRITES, {1}, false},
    [__NR_unlink] = {WRITES, {1}, false},        [__NR_unlinkat] = {WRITES, {2}, true},
    [__NR_rename] = {WRITES, {1, 2}, false},     [__NR_renameat] = {WRITES, {2, 4}, true},
    [__NR_renameat2] = {WRITES, {2, 4}, true},   [__NR_link] = {WRITES, {1, 2}, false},
    [__NR_linkat] = {WRITES, {2, 4}, true},      [__NR_symlink] = {WRITES, {1, 2}, false},
    [__NR_chmod] = {WRITES, {1}, false},         [__NR_fchmodat] = {WRITES, {2}, true},
    [__NR_chown] = {WRITES, {1}, false},         [__NR_lchown] = {WRITES, {1}, false},
    [__NR_fchownat] = {WRITES, {2}, true},       [__NR_utime] = {WRITES, {1}, false},
    [__NR_utimes] = {WRITES, {1}, false},        [__NR_utimensat] = {WRITES, {2}, true},
    [__NR_execve] = {ESCAPES, {1}, false},       [__NR_execveat] = {ESCAPES, {2}, true},
};

enum meaning {
    PATH_ORDINARY,
    PATH_EMPTY, // or NULL: the call is about its descriptor
    PATH_INPUT,
    PATH_NEAR_INPUT, // may be another spelling of it
    PATH_EXECUTABLE,
    PATH_NULL_DEVICE,
    PATH_RANDOM_DEVICE,
    PATH_DESCRIPTOR, // names a descriptor by its number
};

struct path {
    enum meaning meaning;
    uint64_t hash; // if the path is one that lookups.h remembers, else 0
};

bool paths_knows(long number)
{
    return number == __NR_creat ||
           ((size_t)number < COUNT_OF(shapes) && shapes[number].effect != UNKNOWN);
}

static bool fetch_string(char *text, uint64_t address)
{
    // In small pieces that cross no page: the string may end just before unmapped memory.
    const uint64_t piece = 128;
    for (size_t length = 0; length < PATH_BYTES;) {
        size_t size = smaller(piece - (address + length) % piece, PATH_BYTES - length);
        if (copy_in(text + length, address + length, size))
            return false;
        for (; size; size--)
            if (!text[length++])
                return true;
    }
    return false;
}

static enum meaning meaning_in_proc(const struct guest *guest, const char *rest)
{
    const char *entry = string_after(rest, "self");
    if (!entry)
        entry = string_after(rest, "thread-self");
    if (!entry && parse_number(&rest, 10) == (uint64_t)guest->pid)
        entry = rest;
    if (entry && string_equal(entry, "/exe"))
        return PATH_EXECUTABLE;
    return entry && string_after(entry, "/fd") ? PATH_DESCRIPTOR : PATH_ORDINARY;
}

static enum meaning meaning_in_dev(struct guest *guest, const char *rest, bool opens)
{
    if (string_equal(rest, "null"))
        return PATH_NULL_DEVICE;
    if (string_equal(rest, "urandom") || string_equal(rest, "random"))
        return PATH_RANDOM_DEVICE;
    // Opening a standard stream anew is opening its file anew.
    if (opens && string_equal(rest, "stdin") && descriptors_is_input(guest, STDIN_FILENO))
        return PATH_INPUT;
    const struct file *output = descriptors_file(guest, STDOUT_FILENO);
    if (opens && string_equal(rest, "stdout") && output && output->kind == FILE_SINK)
        return PATH_NULL_DEVICE;
    return string_after(rest, "std") || string_after(rest, "fd") ? PATH_DESCRIPTOR : PATH_ORDINARY;
}

static struct path classify(struct guest *guest, const char *text, bool opens)
{
    const struct setup *setup = &SHARED->setup;
    const char *rest;
    if (!*text)
        return (struct path){PATH_EMPTY, 0};
    if (string_equal(text, setup->input_alias) || string_equal(text, setup->input_path))
        return (struct path){PATH_INPUT, 0};
    if (string_equal(string_file_name(text), guest->input_name))
        return (struct path){PATH_NEAR_INPUT, 0};
    if (*text != '/' || string_after(text, setup->scratch) || string_equal(text, DRIVER_PATH))
        return (struct path){PATH_ORDINARY, 0};
    if ((rest = string_after(text, "/proc/")))
        return (struct path){meaning_in_proc(guest, rest), 0};
    if ((rest = string_after(text, "/dev/")))
        return (struct path){meaning_in_dev(guest, rest, opens), 0};

    uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return (struct path){PATH_ORDINARY, hash};
}

static struct path examine(struct guest *guest, uint64_t address, bool opens)
{
    char text[PATH_BYTES];
    if (!address)
        return (struct path){PATH_EMPTY, 0};
    // The kernel will name what is wrong with a path that we cannot read.
    return fetch_string(text, address) ? classify(guest, text, opens)
                                       : (struct path){PATH_ORDINARY, 0};
}

bool paths_means_executable(struct guest *guest, uint64_t address)
{
    return examine(guest, address, false).meaning == PATH_EXECUTABLE;
}

static bool opens_to_write(uint64_t flags)
{
    return flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC);
}

// Gives SYSCALL_AGAIN, unless the call can be answered without the kernel.
static long answer_ourselves(struct thread *thread, struct syscall *call, struct shape shape,
                             enum meaning meaning)
{
    struct guest *guest = thread->guest;
    const struct descriptors *descriptors = &guest->state.descriptors;
    const uint64_t *after = &call->arg[shape.paths[0]];
    bool in_memory = meaning == PATH_INPUT && !descriptors->input_on_disk;
    const uint64_t plain = O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW | O_CREAT | O_TRUNC |
                           O_APPEND | O_ACCMODE | KERNEL_O_LARGEFILE;

    if (shape.effect == OPENS && !descriptors->released && !((uint32_t)after[0] & ~plain)) {
        if (meaning == PATH_NULL_DEVICE)
            return descriptors_add(guest, (struct file){FILE_SINK, .flags = (int)after[0]});
        if (in_memory && !opens_to_write(after[0]))
            return descriptors_add(guest, (struct file){FILE_INPUT, .flags = (int)after[0]});
    }
    if (shape.effect == STATS && in_memory)
        return input_stat(guest, after[0]);
    bool open_input = meaning == PATH_EMPTY && descriptors_is_input(guest, call->arg[0]);
    if (call->number == __NR_statx && (in_memory || (open_input && (after[0] & AT_EMPTY_PATH))))
        return input_statx(guest, after[2]);
    if (shape.effect == TESTS && in_memory && !(after[0] & ~(uint64_t)(R_OK | W_OK)))
        return 0;
    if (shape.effect == READS_LINK && in_memory)
        return -EINVAL;
    if (shape.effect == READS_LINK && meaning == PATH_EXECUTABLE && (int)after[1] > 0) {
        size_t size = smaller(string_length(guest->executable), (uint32_t)after[1]);
        return copy_out(after[0], guest->executable, size) ? -EFAULT : (long)size;
    }
    return SYSCALL_AGAIN;
}

// Rewrites one path argument, and the descriptor before it, into the kernel's terms.
static void prepare(struct guest *guest, uint64_t *argument, bool at, enum meaning meaning)
{
    if (meaning == PATH_INPUT || meaning == PATH_NEAR_INPUT)
        descriptors_put_input_on_disk(guest);
    if (meaning == PATH_INPUT)
        *argument = (uint64_t)SHARED->setup.input_path;
    if (meaning == PATH_EXECUTABLE)
        *argument = (uint64_t)guest->executable;
    if (at)
        argument[-1] = (uint64_t)descriptors_for_kernel(guest, argument[-1]);
}

static long ask_kernel(struct guest *guest, struct syscall *call, struct shape shape,
                       const struct path *paths, bool writes)
{
    for (size_t i = 0; i < COUNT_OF(shape.paths) && shape.paths[i]; i++)
        prepare(guest, &call->arg[shape.paths[i] - 1], shape.at, paths[i].meaning);
    if (writes)
        SHARED->results.notes.wrote_files = true;
    long result = forward(call);
    if (result < 0 || shape.effect != OPENS)
        return result;

    if (guest->state.descriptors.released)
        return guest->state.descriptors.last_opened = (int)result;
    int flags = (int)call->arg[shape.paths[0]];
    bool random = paths[0].meaning == PATH_RANDOM_DEVICE;
    return descriptors_add(
        guest, (struct file){FILE_KERNEL, .random = random, .fd = (int)result, .flags = flags});
}

// For a call that changes nothing, on a path that nothing changes.
static long look_up(struct guest *guest, struct syscall *call, struct shape shape,
                    const struct path *paths)
{
    const uint64_t *after = &call->arg[shape.paths[0]];
    bool fills = shape.effect == STATS || shape.effect == READS_LINK;
    // What else the answer depends on: a mode or flags, a buffer's size, then any more flags.
    bool more = shape.effect == READS_LINK || call->number == __NR_newfstatat ||
                call->number == __NR_faccessat2;
    uint64_t details = (fills ? 0 : (uint32_t)after[0]) | (more ? after[1] << 32 : 0);
    uint64_t key = (paths[0].hash + (uint64_t)call->number) * 0x9e3779b97f4a7c15 + details;

    long result = lookups_recall(&guest->lookups, key, after[0]);
    if (result != SYSCALL_AGAIN)
        return result;
    result = ask_kernel(guest, call, shape, paths, false);
    size_t size = shape.effect == STATS ? sizeof(struct stat) : (size_t)result;
    if (result < 0 || shape.effect != OPENS)
        lookups_remember(&guest->lookups, key, result, after[0], fills && result >= 0 ? size : 0);
    return result;
}

static void note_missing(uint64_t address)
{
    struct results *results = &SHARED->results;
    char text[PATH_BYTES];
    if (!fetch_string(text, address))
        return;
    size_t used = results->missing_size, size = string_length(text) + 1;
    if (used > sizeof results->missing - size)
        return;
    memcpy(results->missing + used, text, size);
    results->missing_size = (uint32_t)(used + size);
}

long paths_serve(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (call->number == __NR_creat)
        *call =
            (struct syscall){__NR_open, {call->arg[0], O_CREAT | O_WRONLY | O_TRUNC, call->arg[1]}};
    struct shape shape = shapes[call->number];
    struct path paths[2] = {0};
    bool names_input = false, escapes = shape.effect == ESCAPES;
    for (size_t i = 0; i < COUNT_OF(paths) && shape.paths[i]; i++) {
        paths[i] = examine(guest, call->arg[shape.paths[i] - 1], shape.effect == OPENS);
        names_input |= paths[i].meaning == PATH_INPUT || paths[i].meaning == PATH_NEAR_INPUT ||
                       (shape.at && descriptors_is_input(guest, call->arg[shape.paths[i] - 2]));
        escapes |=
            paths[i].meaning == PATH_DESCRIPTOR ||
            (shape.at && is_deferred(descriptors_file(guest, call->arg[shape.paths[i] - 2])));
    }
    // This is how glibc spells fstat.
    if (call->number == __NR_newfstatat && paths[0].meaning == PATH_EMPTY &&
        (int)call->arg[0] >= 0 && (call->arg[3] & AT_EMPTY_PATH)) {
        *call = (struct syscall){__NR_fstat, {call->arg[0], call->arg[2]}};
        return input_fstat(thread, call);
    }

    bool opens = shape.effect == OPENS;
    bool writes = shape.effect == WRITES || (opens && paths[0].meaning != PATH_NULL_DEVICE &&
                                             opens_to_write(call->arg[shape.paths[0]]));
    escapes |= opens && !descriptors_have_room(guest, 1);
    // A preloaded library's constructor has no run to wait for.
    bool preloading = guest->preloaded && !guest->entered;
    if (!guest->running && (names_input || (writes && !preloading) || escapes))
        return worker_start(thread);
    if (names_input)
        SHARED->results.notes.read_input = true;
    if (escapes)
        syscalls_lose_sight(guest);

    long result = answer_ourselves(thread, call, shape, paths[0].meaning);
    if (result != SYSCALL_AGAIN)
        return result;
    // The table has no lock, so a guest that may have threads does without it.
    if (paths[0].hash && !writes && shape.effect != LOOKS && !guest->irreversible &&
        !guest->lookups.distrusted)
        return look_up(guest, call, shape, paths);
    result = ask_kernel(guest, call, shape, paths, writes);
    if (writes && result >= 0 && (paths[0].hash || paths[1].hash))
        guest->lookups.distrusted = true;
    if (result == -ENOENT && !writes && !paths[0].hash && paths[0].meaning == PATH_ORDINARY)
        note_missing(call->arg[shape.paths[0] - 1]);
    return result;
}
