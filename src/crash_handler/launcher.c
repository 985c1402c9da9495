#include "crash_handler/launcher.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "crash_handler/interpose.h"
#include "runtime/bare.h"

static struct crash_dump *shared; // NULL if we are loaded without one

void launcher_open(struct crash_dump *dump)
{
    shared = dump;
}

static bool needs_no_loader(long fd)
{
    Elf64_Ehdr header = {0};
    if (sys(pread64, fd, &header, sizeof header, 0) != sizeof header ||
        !string_after((const char *)header.e_ident, ELFMAG) || header.e_machine != EM_X86_64)
        return false;
    for (uint64_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment = {0};
        sys(pread64, fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment);
        if (segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

static bool is_static_program(const char *path)
{
    long fd = sys(access, path, X_OK) == 0 ? sys(open, path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_static = fd >= 0 && needs_no_loader(fd);
    sys(close, fd);
    return is_static;
}

// Returns if the program is not for our loader, or that cannot start.
static void try_loader(const char *path, char *const *arguments, char *const *environment)
{
    if (!shared || string_length(path) >= sizeof shared->program || !is_static_program(path))
        return;
    // The target may have put a file of its own in the place of ours, which alone has seals.
    long copy = sys(memfd_create, "truzz-pt-crash-handler", MFD_CLOEXEC), offset = LOADER_OFFSET;
    if (sys(fcntl, CRASH_HANDLER_FD, F_GET_SEALS) > 0 &&
        sys(sendfile, copy, CRASH_HANDLER_FD, &offset, shared->loader_size) ==
            shared->loader_size) {
        append_string(shared->program, path);
        sys(execveat, copy, "", arguments, environment, AT_EMPTY_PATH);
    }
    sys(close, copy);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

EXPORTED int execve(const char *path, char *const *arguments, char *const *environment)
{
    try_loader(path, arguments, environment);
    return NEXT(execve)(path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const *arguments)
{
    return execve(path, arguments, environ);
}

EXPORTED int execvp(const char *name, char *const *arguments)
{
    if (string_contains(name, "/"))
        try_loader(name, arguments, environ);
    return NEXT(execvp)(name, arguments);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
