// Pipes, event counters and socket pairs between threads.
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "waiting.h"

enum {
    PIPE_SIZE = 16 * PAGE,
    LARGE = 300 * 1000 // bytes; more than a pipe or a socket holds
};

static struct input input;
static unsigned char large[LARGE];
static volatile sig_atomic_t broken_pipes;
static int early[2], early_sockets[2], counter;

static void count_broken_pipe(int number, siginfo_t *info, void *context)
{
    broken_pipes++;
}

static int unread(int fd)
{
    int count;
    EXPECT(ioctl(fd, FIONREAD, &count) == 0);
    return count;
}

static int reads(int fd, const char *expected)
{
    char bytes[32] = {0};
    return read(fd, bytes, 31) == (ssize_t)strlen(expected) && strcmp(bytes, expected) == 0;
}

static void check_pipe_basics(void)
{
    int ends[2];
    char first[2], rest[8];
    struct stat status;
    struct iovec out[] = {{"abc", 3}, {"", 0}, {"de", 2}}, in[] = {{first, 2}, {rest, 8}};
    EXPECT(pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[1], F_GETFD) == FD_CLOEXEC);
    EXPECT(fstat(ends[0], &status) == 0 && S_ISFIFO(status.st_mode) && !isatty(ends[0]));
    EXPECT(FAILS(lseek(ends[0], 0, SEEK_CUR), ESPIPE) && FAILS(pread(ends[0], rest, 1, 0), ESPIPE));
    EXPECT(FAILS(write(ends[0], "x", 1), EBADF) && FAILS(read(ends[1], rest, 1), EBADF));
    EXPECT(FAILS(send(ends[1], "x", 1, 0), ENOTSOCK) && read(ends[0], rest, 0) == 0);
    EXPECT(writev(ends[1], out, 3) == 5 && unread(ends[0]) == 5 && readv(ends[0], in, 2) == 5);
    EXPECT(memcmp(first, "ab", 2) == 0 && memcmp(rest, "cde", 3) == 0);

    int copy = dup(ends[0]), writer = dup(ends[1]);
    EXPECT(fcntl(copy, F_GETFD) == 0 && fcntl(copy, F_SETFL, O_NONBLOCK) == 0);
    EXPECT(fcntl(ends[0], F_GETFL) == O_NONBLOCK && fcntl(writer, F_GETFL) == O_WRONLY);
    EXPECT(close(ends[1]) == 0 && FAILS(read(ends[0], rest, 1), EAGAIN));
    EXPECT(write(writer, "last", 4) == 4 && close(writer) == 0);
    fork_point(&input, 1);
    EXPECT(reads(copy, "last") && reads(ends[0], ""));
}

static void check_full_and_broken_pipe(void)
{
    int ends[2];
    char page[PAGE];
    EXPECT(pipe2(ends, O_NONBLOCK) == 0 && fcntl(ends[0], F_GETPIPE_SZ) == PIPE_SIZE);
    EXPECT(write(ends[1], large, LARGE) == PIPE_SIZE && FAILS(write(ends[1], "x", 1), EAGAIN));
    EXPECT(read(ends[0], page, 1) == 1 && FAILS(write(ends[1], large, PAGE), EAGAIN));
    EXPECT(read(ends[0], page, PAGE - 1) == PAGE - 1 && write(ends[1], large, PAGE) == PAGE);
    EXPECT(close(ends[0]) == 0 && FAILS(write(ends[1], "x", 1), EPIPE) && broken_pipes == 1);
}

static void *write_large(void *fd)
{
    EXPECT(write(*(int *)fd, large, LARGE) == LARGE && close(*(int *)fd) == 0);
    return NULL;
}

static void check_large_write(int ends[2], int point)
{
    unsigned char bytes[30000];
    size_t total = 0;
    pthread_t writer = start(write_large, &ends[1]);
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)) != 0; total += (size_t)size) {
        EXPECT(size > 0 && total + (size_t)size <= LARGE);
        EXPECT(memcmp(bytes, large + total, (size_t)size) == 0);
        if (total == 0)
            fork_point(&input, point);
    }
    join(writer);
    EXPECT(total == LARGE);
}

static void check_event_counters(void)
{
    eventfd_t value;
    int fd = eventfd(2, EFD_NONBLOCK), semaphore = eventfd(2, EFD_NONBLOCK | EFD_SEMAPHORE);
    EXPECT(FAILS(read(fd, &value, 4), EINVAL) && FAILS(eventfd_write(fd, UINT64_MAX), EINVAL));
    EXPECT(eventfd_write(fd, 3) == 0 && eventfd_read(fd, &value) == 0 && value == 5);
    EXPECT(FAILS(eventfd_read(fd, &value), EAGAIN) && eventfd_write(fd, UINT64_MAX - 1) == 0);
    EXPECT(eventfd_read(semaphore, &value) == 0 && value == 1);
    fork_point(&input, 2);
    EXPECT(FAILS(eventfd_write(fd, 1), EAGAIN));
    EXPECT(eventfd_read(semaphore, &value) == 0 && value == 1);
    EXPECT(FAILS(eventfd_read(semaphore, &value), EAGAIN));
}

static void check_stream(void)
{
    int ends[2];
    char bytes[8];
    struct stat status;
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    EXPECT(fstat(ends[0], &status) == 0 && S_ISSOCK(status.st_mode));
    EXPECT(FAILS(lseek(ends[0], 0, SEEK_SET), ESPIPE));
    EXPECT(FAILS(recv(ends[0], bytes, 8, MSG_DONTWAIT), EAGAIN));
    EXPECT(send(ends[1], "ab", 2, 0) == 2 && write(ends[1], "cd", 2) == 2 && unread(ends[0]) == 4);
    EXPECT(recv(ends[0], bytes, 3, MSG_PEEK) == 3 && memcmp(bytes, "abc", 3) == 0);
    EXPECT(shutdown(ends[1], SHUT_WR) == 0);
    fork_point(&input, 3);
    EXPECT(reads(ends[0], "abcd") && reads(ends[0], ""));
    EXPECT(FAILS(send(ends[1], "x", 1, MSG_NOSIGNAL), EPIPE) && broken_pipes == 1);
    EXPECT(FAILS(write(ends[1], "x", 1), EPIPE) && broken_pipes == 2);
    EXPECT(write(ends[0], "back", 4) == 4 && reads(ends[1], "back"));
    EXPECT(write(ends[0], "lost", 4) == 4 && close(ends[1]) == 0);
    EXPECT(FAILS(read(ends[0], bytes, 8), ECONNRESET) && reads(ends[0], ""));
}

static void check_messages(int type, int point)
{
    int ends[2];
    char bytes[4];
    struct iovec out[] = {{"abc", 3}, {"def", 3}}, in = {bytes, 4};
    struct msghdr sent = {.msg_iov = out, .msg_iovlen = 2}, got = {.msg_iov = &in, .msg_iovlen = 1};
    EXPECT(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends) == 0);
    EXPECT(sendmsg(ends[1], &sent, 0) == 6 && send(ends[1], "", 0, 0) == 0);
    EXPECT(write(ends[1], "one", 3) == 3 && write(ends[1], "two", 3) == 3);
    fork_point(&input, point);
    EXPECT(unread(ends[0]) == (type == SOCK_DGRAM ? 6 : 12));
    EXPECT(recv(ends[0], bytes, 1, MSG_PEEK | MSG_TRUNC) == 6);
    EXPECT(recvmsg(ends[0], &got, 0) == 4 && got.msg_flags == MSG_TRUNC && bytes[3] == 'd');
    EXPECT(reads(ends[0], "") && reads(ends[0], "one") && close(ends[1]) == 0);
    EXPECT(reads(ends[0], "two"));
    if (type == SOCK_DGRAM) {
        EXPECT(FAILS(read(ends[0], bytes, 4), EAGAIN));
        EXPECT(FAILS(write(ends[0], "x", 1), ECONNREFUSED));
    } else {
        EXPECT(reads(ends[0], "") && FAILS(send(ends[0], "x", 1, MSG_NOSIGNAL), EPIPE));
    }
}

static void *answer(void *unused)
{
    char bytes[4];
    EXPECT(recv(early_sockets[1], bytes, 4, MSG_WAITALL) == 4 && memcmp(bytes, "ping", 4) == 0);
    EXPECT(eventfd_write(counter, digest(&input) + 1UL) == 0);
    EXPECT(reads(early_sockets[1], "never"));
    return NULL;
}

int main(int argc, char **argv)
{
    int ends[2];
    eventfd_t value;
    for (int i = 0; i < LARGE; i++)
        large[i] = (unsigned char)(i % 251);
    on_signal(SIGPIPE, count_broken_pipe, 0);
    counter = eventfd(0, 0);
    EXPECT(pipe(early) == 0 && write(early[1], "early", 5) == 5);
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, early_sockets) == 0);
    start(answer, NULL);
    let_others_run();

    input = read_input(argc, argv);
    EXPECT(fcntl(early[0], F_GETFL) == O_RDONLY && write(early_sockets[0], "pi", 2) == 2);
    EXPECT(pipe(ends) == 0);
    check_large_write(ends, 0);
    check_pipe_basics();
    check_full_and_broken_pipe();
    check_event_counters();
    check_stream();
    check_messages(SOCK_DGRAM, 4);
    check_messages(SOCK_SEQPACKET, 5);
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    check_large_write(ends, 6);
    EXPECT(reads(early[0], "early") && write(early_sockets[0], "ng", 2) == 2);
    EXPECT(eventfd_read(counter, &value) == 0 && eventfd_write(counter, 9) == 0);
    EXPECT(write(early[1], "left", 4) == 4 && close(early[1]) == 0);
    EXPECT(fcntl(early[0], F_SETFL, O_NONBLOCK) == 0);
    printf("%lu\n", value);
}
