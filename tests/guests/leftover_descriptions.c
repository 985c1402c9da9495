// Opens files before it reads its input, and expects their descriptions to be as they were made.
// Then it changes what the input's first word names.
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "guest.h"

enum {
    REGULAR,
    DIRECTORY,
    DEVICE,
    NULL_DEVICE,
    STANDARD_ERROR,
    FILES
};

static const char *paths[FILES] = {"/proc/self/exe", "/usr", "/dev/zero", "/dev/null"};
static int fds[FILES];

static int is(const struct input *input, const char *word)
{
    return strcmp((const char *)input->bytes, word) == 0;
}

// Tests run side by side, so only locks that this guest's own description holds can be looked for.
static int holds_lock(int fd)
{
    char path[64], info[1024] = "";
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
    int file = open(path, O_RDONLY);
    EXPECT(read(file, info, sizeof info - 1) > 0 && close(file) == 0);
    return strstr(info, "lock:") != NULL;
}

static void expect_untouched(int fd)
{
    EXPECT(!(fcntl(fd, F_GETFL) & (O_NONBLOCK | O_ASYNC)));
    EXPECT(fcntl(fd, F_GETSIG) == 0 && fcntl(fd, F_GETOWN) == 0);
    EXPECT(!holds_lock(fd));
}

static void spoil(const struct input *input, int fd)
{
    int on = 1;
    char entries[64];
    if (is(input, "flags"))
        EXPECT(fcntl(fd, F_SETFL, O_NONBLOCK | O_APPEND) == 0);
    if (is(input, "nonblocking"))
        EXPECT(ioctl(fd, FIONBIO, &on) == 0 && (fcntl(fd, F_GETFL) & O_NONBLOCK));
    if (is(input, "async"))
        ioctl(fd, FIOASYNC, &on);
    if (is(input, "signal"))
        EXPECT(fcntl(fd, F_SETSIG, SIGUSR1) == 0 && fcntl(fd, F_SETOWN, getpgrp()) == 0);
    if (fd == STDERR_FILENO)
        return;
    if (is(input, "lock"))
        EXPECT(flock(fd, LOCK_SH) == 0 && holds_lock(fd));
    if (is(input, "ofd"))
        EXPECT(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0);
    if (is(input, "lease"))
        fcntl(fd, F_SETLEASE, F_RDLCK);
    if (is(input, "directory"))
        syscall(SYS_getdents64, fd, entries, sizeof entries);
}

// Closing the last descriptor drops the lock. The range is this process's own.
static void lock_and_close(int fd, const char *path)
{
    struct flock range = {.l_type = F_RDLCK, .l_start = getpid(), .l_len = 1};
    EXPECT(fcntl(fd, F_OFD_SETLK, &range) == 0 && close(fd) == 0);
    range.l_type = F_WRLCK;
    EXPECT(fcntl(open(path, O_RDONLY), F_OFD_GETLK, &range) == 0 && range.l_type == F_UNLCK);
}

// A child sees its parent's record lock.
static void lock_and_fork(void)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = 2, .l_len = 3};
    int fd = open("record", O_RDWR | O_CREAT, 0600);
    EXPECT(fcntl(fd, F_SETLK, &range) == 0);
    pid_t child = fork();
    if (child == 0) {
        struct flock seen = {.l_type = F_RDLCK};
        _exit(fcntl(fd, F_GETLK, &seen) || seen.l_type != F_WRLCK || seen.l_start != 2 ||
              seen.l_len != 3);
    }
    EXPECT(await_child(child) == 0);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < STANDARD_ERROR; i++)
        EXPECT((fds[i] = open(paths[i], O_RDONLY)) >= 0);
    fds[STANDARD_ERROR] = STDERR_FILENO;
    EXPECT(lseek(fds[REGULAR], 5, SEEK_SET) == 5);
    struct input input = read_input(argc, argv);

    char name[16];
    EXPECT(prctl(PR_GET_NAME, name) == 0 && strcmp(name, "changed") != 0);
    EXPECT(lseek(fds[DIRECTORY], 0, SEEK_CUR) == 0);
    // This leaves the worker alive, unlike the checks below.
    if (is(&input, "title"))
        return prctl(PR_SET_NAME, "changed") || puts("renamed") < 0;
    if (is(&input, "record"))
        lock_and_fork();

    for (int i = 0; i < FILES; i++)
        expect_untouched(fds[i]);
    EXPECT(lseek(fds[REGULAR], 0, SEEK_CUR) == 5);
    for (int i = 0; i < FILES; i++)
        spoil(&input, fds[i]);
    if (is(&input, "close"))
        lock_and_close(fds[REGULAR], paths[REGULAR]);
    printf("%u\n", digest(&input));
}
