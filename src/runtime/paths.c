#include "runtime/paths.h"

#include <fcntl.h>
#include <unistd.h>

#include "abi/driver.h"
#include "runtime/descriptor_list.h"
#include "runtime/emulated.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/scratch_paths.h"
#include "runtime/search.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum effect {
    UNKNOWN,
    LOOKS,      // changes nothing
    TESTS,      // the same, and gives nothing but its result
    STATS,      // the same, and the argument after the path is a struct stat
    READS_LINK, // the same, and the arguments after the path are a buffer and its size
    OPENS,      // the argument after the path is open's flags
    ENTERS,     // it becomes the working directory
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
    [__NR_chdir] = {ENTERS, {1}, false},         [__NR_execve] = {ESCAPES, {1}, false},
    [__NR_execveat] = {ESCAPES, {2}, true},
};

enum meaning {
    PATH_ORDINARY,
    PATH_EMPTY, // or NULL: the call is about its descriptor
    PATH_INPUT,
    PATH_NEAR_INPUT, // may be another spelling of it
    PATH_EXECUTABLE,
    PATH_NULL_DEVICE,
    PATH_RANDOM_DEVICE,
    PATH_DESCRIPTOR,      // depends on the descriptors' numbers
    PATH_DESCRIPTOR_LIST, // is their folder, to be opened
    PATH_KERNEL_FILE,     // is the link for one of them, and that has a file of the kernel's
    PATH_INPUT_LINK,      // likewise, for the input
};

struct path {
    enum meaning meaning;
    uint64_t hash; // if the path is one that lookups.h remembers, else 0
    enum scratch_place place;
    char link[DESCRIPTOR_LINK_BYTES]; // for PATH_KERNEL_FILE: the kernel's own
};

bool paths_knows(long number)
{
    return number == __NR_creat ||
           ((size_t)number < COUNT_OF(shapes) && shapes[number].effect != UNKNOWN);
}

uint64_t paths_first_path(const struct registers *regs)
{
    if (regs->rax == __NR_creat || !paths_knows((long)regs->rax))
        return regs->rax == __NR_creat ? regs->rdi : 0;
    return shapes[regs->rax].at ? regs->rsi : regs->rdi;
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

// `rest` follows the name of the folder of descriptors.
static struct path classify_descriptor(struct guest *guest, const char *rest, enum effect effect)
{
    struct path path = {.meaning = !*rest && effect == TESTS ? PATH_ORDINARY : PATH_DESCRIPTOR};
    if ((!*rest || string_equal(rest, "/")) && effect == OPENS && emulated_have_room(guest, 1))
        path.meaning = PATH_DESCRIPTOR_LIST;
    if (*rest++ != '/' || !*rest)
        return path;
    const struct file *file = descriptors_file(guest, parse_number(&rest, 10));
    if (*rest || !file || (effect != READS_LINK && effect != TESTS))
        return path;
    if (file->kind == FILE_KERNEL)
        descriptors_link(path.link, file->fd);
    path.meaning = file->kind == FILE_KERNEL                          ? PATH_KERNEL_FILE
                   : file->kind == FILE_INPUT && effect == READS_LINK ? PATH_INPUT_LINK
                                                                      : PATH_DESCRIPTOR;
    return path;
}

static struct path classify_in_proc(struct guest *guest, const char *rest, enum effect effect)
{
    const char *entry = string_after(rest, "self");
    if (!entry)
        entry = string_after(rest, "thread-self");
    if (!entry && parse_number(&rest, 10) == (uint64_t)guest->pid)
        entry = rest;
    if (entry && (rest = string_after(entry, "/fd")))
        return classify_descriptor(guest, rest, effect);
    return (struct path){.meaning = entry && string_equal(entry, "/exe") ? PATH_EXECUTABLE
                                                                         : PATH_ORDINARY};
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

static struct path classify(struct guest *guest, const char *text, enum effect effect)
{
    const struct setup *setup = &SHARED->setup;
    const char *rest;
    if (!*text)
        return (struct path){PATH_EMPTY, .hash = 0};
    if (string_equal(text, setup->input_alias) || string_equal(text, setup->input_path))
        return (struct path){PATH_INPUT, .hash = 0};
    if (string_equal(string_file_name(text), guest->input_name))
        return (struct path){PATH_NEAR_INPUT, .hash = 0};
    if (*text != '/' || string_after(text, setup->scratch) || string_equal(text, DRIVER_PATH))
        return (struct path){PATH_ORDINARY, .hash = 0};
    if ((rest = string_after(text, "/proc/")))
        return classify_in_proc(guest, rest, effect);
    if ((rest = string_after(text, "/dev/")))
        return (struct path){meaning_in_dev(guest, rest, effect == OPENS), .hash = 0};

    uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return (struct path){PATH_ORDINARY, .hash = hash};
}

// `argument` follows a directory's descriptor, if `at`.
static struct path examine(struct guest *guest, const uint64_t *argument, struct shape shape,
                           struct scratch_path *in_scratch)
{
    char text[PATH_BYTES];
    *text = '\0';
    in_scratch->place = OUTSIDE_SCRATCH;
    // The kernel will name what is wrong with a path that we cannot read.
    if (*argument && !fetch_string(text, *argument))
        return (struct path){PATH_ORDINARY, .place = MAYBE_IN_SCRATCH};
    struct path path = classify(guest, text, shape.effect);
    const struct file *base = shape.at ? descriptors_file(guest, argument[-1]) : NULL;
    if (path.meaning == PATH_EMPTY && base && base->kind == FILE_SCRATCH)
        *in_scratch = (struct scratch_path){INSIDE_SCRATCH, .node = base->object};
    else if (path.meaning == PATH_ORDINARY && !path.hash)
        scratch_paths_locate(guest, shape.at ? (int)argument[-1] : AT_FDCWD, text, in_scratch);
    bool is_known =
        path.meaning != PATH_EMPTY && path.meaning != PATH_INPUT && path.meaning != PATH_NEAR_INPUT;
    path.place = is_known ? in_scratch->place : MAYBE_IN_SCRATCH;
    return path;
}

bool paths_means_executable(struct guest *guest, uint64_t address)
{
    char text[PATH_BYTES];
    return fetch_string(text, address) && classify(guest, text, LOOKS).meaning == PATH_EXECUTABLE;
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
    if (shape.effect == READS_LINK && (meaning == PATH_EXECUTABLE || meaning == PATH_INPUT_LINK) &&
        (int)after[1] > 0) {
        const char *target =
            meaning == PATH_EXECUTABLE ? guest->executable : SHARED->setup.input_path;
        size_t size = smaller(string_length(target), (uint32_t)after[1]);
        return copy_out(after[0], target, size) ? -EFAULT : (long)size;
    }
    return SYSCALL_AGAIN;
}

// Rewrites one path argument, and the descriptor before it, into the kernel's terms.
static void prepare(struct guest *guest, uint64_t *argument, bool at, const struct path *path)
{
    enum meaning meaning = path->meaning;
    if (meaning == PATH_KERNEL_FILE)
        *argument = (uint64_t)path->link;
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
        prepare(guest, &call->arg[shape.paths[i] - 1], shape.at, &paths[i]);
    if (writes)
        SHARED->results.notes.wrote_files = true;
    long result = forward(call);
    if (result < 0 || shape.effect != OPENS)
        return result;

    if (kernel_has_taken_over(guest))
        return guest->state.descriptors.last_opened = (int)result;
    int flags = (int)call->arg[shape.paths[0]];
    struct file file = {FILE_KERNEL, .random = paths[0].meaning == PATH_RANDOM_DEVICE,
                        .in_scratch = paths[0].place != OUTSIDE_SCRATCH, .fd = (int)result,
                        .flags = flags};
    struct stat status = {0};
    if (file.in_scratch && !writes && sys(fstat, result, &status) == 0 && S_ISDIR(status.st_mode))
        file.flags |= O_DIRECTORY;
    return descriptors_add(guest, file);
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

// What a call's paths have in common.
struct reach {
    struct path paths[2];
    struct scratch_path in_scratch[2];
    bool names_input, escapes, needs_disk, stays_outside;
};

static void examine_all(struct guest *guest, const struct syscall *call, struct shape shape,
                        struct reach *reach)
{
    reach->paths[0] = reach->paths[1] = (struct path){0};
    reach->in_scratch[1].place = OUTSIDE_SCRATCH;
    reach->names_input = reach->needs_disk = false;
    reach->stays_outside = true;
    reach->escapes =
        shape.effect == ESCAPES || (shape.effect == OPENS && !descriptors_have_room(guest, 1));
    for (size_t i = 0; i < COUNT_OF(shape.paths) && shape.paths[i]; i++) {
        const uint64_t *argument = &call->arg[shape.paths[i] - 1];
        const struct file *base = shape.at ? descriptors_file(guest, argument[-1]) : NULL;
        struct path path = reach->paths[i] = examine(guest, argument, shape, &reach->in_scratch[i]);
        reach->names_input |= path.meaning == PATH_INPUT || path.meaning == PATH_NEAR_INPUT ||
                              (base && base->kind == FILE_INPUT);
        reach->escapes |=
            path.meaning == PATH_DESCRIPTOR || (is_emulated(base) && base->kind != FILE_SCRATCH);
        reach->needs_disk |= scratch_paths_need_disk(guest, &reach->in_scratch[i]) ||
                             (base && base->kind == FILE_SCRATCH);
        reach->stays_outside &= path.place == OUTSIDE_SCRATCH;
    }
}

// A target that may write outside can do so unseen: after an exec, in a native run, or in another
// copy of itself. Its output may be a file there too. And the table has no lock, so a guest that
// may have threads of the kernel's does without it.
static bool may_remember(const struct guest *guest)
{
    const struct setup *setup = &SHARED->setup;
    return setup->favours_speed && !setup->writes_outside && !setup->show_output &&
           !guest->lookups.distrusted && !kernel_has_taken_over(guest);
}

static long pass_on(struct guest *guest, struct syscall *call, struct shape shape,
                    const struct path *paths, bool writes)
{
    if (paths[0].hash && !writes && shape.effect != LOOKS && shape.effect != ENTERS &&
        may_remember(guest))
        return look_up(guest, call, shape, paths);
    long result = ask_kernel(guest, call, shape, paths, writes);
    if (writes && result >= 0 && (paths[0].hash || paths[1].hash))
        guest->lookups.distrusted = true;
    if (result == -ENOENT && !writes && !paths[0].hash && paths[0].meaning == PATH_ORDINARY)
        note_missing(call->arg[shape.paths[0] - 1]);
    if (shape.effect == ENTERS)
        paths_note_directory(guest);
    return result;
}

void paths_note_directory(struct guest *guest)
{
    guest->state.has_moved = true;
    scratch_paths_note_directory(guest);
}

// The sandbox will most likely refuse, and then there is nothing to undo.
static long write_outside(struct guest *guest, struct syscall *call, struct shape shape,
                          const struct path *paths)
{
    uint8_t wrote_files = SHARED->results.notes.wrote_files;
    long result = pass_on(guest, call, shape, paths, true);
    if (result < 0 || !guest->running)
        SHARED->results.notes.wrote_files = wrote_files;
    return result;
}

static long serve(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct shape shape = shapes[call->number];
    const uint64_t *after = &call->arg[shape.paths[0]];
    struct reach reach;
    examine_all(guest, call, shape, &reach);
    enum meaning meaning = reach.paths[0].meaning;
    // This is how glibc spells fstat.
    if (call->number == __NR_newfstatat && meaning == PATH_EMPTY && (int)call->arg[0] >= 0 &&
        (call->arg[3] & AT_EMPTY_PATH)) {
        *call = (struct syscall){__NR_fstat, {call->arg[0], call->arg[2]}};
        return input_fstat(thread, call);
    }
    if (meaning == PATH_DESCRIPTOR_LIST)
        return opens_to_write(after[0]) ? -EISDIR : descriptor_list_open(guest, (int)after[0]);
    long result =
        reach.escapes || reach.names_input
            ? SYSCALL_NOT_SERVED
            : scratch_paths_serve(guest, call, after, &reach.in_scratch[0], &reach.in_scratch[1]);
    if (result != SYSCALL_NOT_SERVED)
        return result;

    bool writes = shape.effect == WRITES || (shape.effect == OPENS && meaning != PATH_NULL_DEVICE &&
                                             opens_to_write(after[0]));
    // A search must leave nothing behind.
    if (writes && reach.stays_outside && !reach.escapes && SHARED->setup.writes_outside &&
        search_is_on())
        return shape.effect == OPENS
                   ? serve(thread, &(struct syscall){__NR_open, {(uint64_t) "/dev/null", O_RDWR}})
                   : 0;
    if (writes && reach.stays_outside && !reach.escapes && !SHARED->setup.writes_outside &&
        !kernel_has_taken_over(guest))
        return write_outside(guest, call, shape, reach.paths);
    // A preloaded library's constructor has no run to wait for.
    bool preloading = guest->preloaded && !guest->entered;
    if (!guest->running &&
        (reach.names_input || (writes && !preloading) || reach.escapes || reach.needs_disk))
        return worker_start(thread);
    if (reach.names_input)
        SHARED->results.notes.read_input = true;
    if (reach.escapes)
        syscalls_lose_sight(guest);
    if (reach.needs_disk)
        scratch_files_put_on_disk(guest);
    result = answer_ourselves(thread, call, shape, meaning);
    return result != SYSCALL_AGAIN ? result : pass_on(guest, call, shape, reach.paths, writes);
}

static long serve_under_root(struct thread *thread, struct syscall *call)
{
    const uint8_t *paths = shapes[call->number].paths;
    char anchored[2][PATH_BYTES];
    for (size_t i = 0; i < COUNT_OF(anchored) && paths[i]; i++)
        identity_anchor(thread->guest, &call->arg[paths[i] - 1], anchored[i]);
    return serve(thread, call);
}

long paths_serve(struct thread *thread, struct syscall *call)
{
    if (call->number == __NR_creat)
        *call =
            (struct syscall){__NR_open, {call->arg[0], O_CREAT | O_WRONLY | O_TRUNC, call->arg[1]}};
    return thread->guest->state.identity.root ? serve_under_root(thread, call)
                                              : serve(thread, call);
}
