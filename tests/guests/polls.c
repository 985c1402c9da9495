// poll, select and epoll on every kind of descriptor.
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "waiting.h"

static struct input input;
static int early, counter, timer, signals, wakers[2];

static int state(int fd)
{
    struct pollfd entry = {fd, POLLIN | POLLOUT | POLLRDHUP, -1};
    int count = poll(&entry, 1, 0);
    EXPECT(count == (entry.revents != 0));
    return entry.revents;
}

static int watch(int epoll, int operation, int fd, uint32_t events)
{
    return epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.fd = fd}});
}

// The events of `fd`, which is the only descriptor that may have any.
static uint32_t reported(int epoll, int fd, int timeout)
{
    struct epoll_event events[4];
    int count = epoll_wait(epoll, events, 4, timeout);
    EXPECT(count == 0 || (count == 1 && events[0].data.fd == fd));
    return count ? events[0].events : 0;
}

static void check_poll(void)
{
    int ends[2];
    char byte;
    EXPECT(pipe(ends) == 0 && state(ends[0]) == 0 && state(ends[1]) == POLLOUT);
    EXPECT(write(ends[1], "x", 1) == 1 && state(ends[0]) == POLLIN);
    EXPECT(close(ends[1]) == 0 && state(ends[0]) == (POLLIN | POLLHUP));
    EXPECT(read(ends[0], &byte, 1) == 1 && state(ends[0]) == POLLHUP);
    EXPECT(state(ends[1]) == POLLNVAL && state(-1) == 0);
    EXPECT(pipe(ends) == 0 && close(ends[0]) == 0 && state(ends[1]) == (POLLOUT | POLLERR));
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && state(ends[0]) == POLLOUT);
    EXPECT(shutdown(ends[1], SHUT_WR) == 0 && state(ends[0]) == (POLLIN | POLLOUT | POLLRDHUP));
    EXPECT(close(ends[1]) == 0 && state(ends[0]) == (POLLIN | POLLOUT | POLLRDHUP | POLLHUP));
}

static void check_always_ready(const char *path)
{
    int fd = open(path, O_RDONLY);
    EXPECT(state(fd) == (POLLIN | POLLOUT));
    EXPECT(FAILS(watch(early, EPOLL_CTL_ADD, fd, EPOLLIN), EPERM) && close(fd) == 0);
}

static void check_select(void)
{
    int ends[2];
    fd_set in, out;
    struct timeval time = {0, 1000};
    long began = now();
    EXPECT(pipe(ends) == 0);
    FD_ZERO(&in);
    FD_SET(ends[0], &in);
    out = in;
    EXPECT(select(ends[0] + 1, &out, NULL, NULL, &time) == 0 && !FD_ISSET(ends[0], &out));
    EXPECT(now() - began >= MILLISECOND && time.tv_sec == 0 && time.tv_usec == 0);
    FD_SET(ends[1], &out);
    EXPECT(write(ends[1], "x", 1) == 1 && select(FD_SETSIZE, &in, &out, NULL, NULL) == 2);
    EXPECT(FD_ISSET(ends[0], &in) && FD_ISSET(ends[1], &out) && close(ends[0]) == 0);
    EXPECT(FAILS(select(ends[0] + 1, &in, NULL, NULL, &time), EBADF));
    EXPECT(FAILS(select(-1, NULL, NULL, NULL, &time), EINVAL));
}

static void check_timeouts(void)
{
    struct timespec time = span(MILLISECOND);
    long began = now();
    EXPECT(poll(NULL, 0, 1) == 0 && now() - began >= MILLISECOND);
    EXPECT(ppoll(NULL, 0, &time, NULL) == 0 && now() - began >= 2 * MILLISECOND);
    EXPECT(pselect(0, NULL, NULL, NULL, &time, NULL) == 0 && now() - began >= 3 * MILLISECOND);
    EXPECT(reported(early, -1, 1) == 0 && now() - began >= 4 * MILLISECOND);
}

static void check_epoll_errors(void)
{
    struct epoll_event event;
    EXPECT(FAILS(watch(early, EPOLL_CTL_ADD, counter, EPOLLIN), EEXIST));
    EXPECT(FAILS(watch(early, EPOLL_CTL_MOD, wakers[1], EPOLLIN), ENOENT));
    EXPECT(FAILS(watch(early, EPOLL_CTL_DEL, wakers[1], 0), ENOENT));
    EXPECT(FAILS(watch(early, EPOLL_CTL_ADD, early, EPOLLIN), EINVAL));
    EXPECT(FAILS(watch(counter, EPOLL_CTL_ADD, timer, EPOLLIN), EINVAL));
    EXPECT(FAILS(watch(early, EPOLL_CTL_ADD, 999, EPOLLIN), EBADF));
    EXPECT(FAILS(epoll_wait(early, &event, 0, 0), EINVAL));
}

static void check_epoll_modes(void)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC), fd = eventfd(1, 0);
    EXPECT(watch(epoll, EPOLL_CTL_ADD, fd, EPOLLIN) == 0 && state(epoll) == POLLIN);
    EXPECT(reported(epoll, fd, 0) == EPOLLIN && reported(epoll, fd, -1) == EPOLLIN);
    EXPECT(watch(epoll, EPOLL_CTL_MOD, fd, EPOLLIN | EPOLLET) == 0);
    EXPECT(reported(epoll, fd, 0) == EPOLLIN);
    EXPECT(reported(epoll, fd, 0) == 0 && state(epoll) == 0);
    EXPECT(eventfd_write(fd, 1) == 0 && reported(epoll, fd, 0) == EPOLLIN); // though never drained
    EXPECT(watch(epoll, EPOLL_CTL_MOD, fd, EPOLLIN | EPOLLONESHOT) == 0);
    EXPECT(reported(epoll, fd, 0) == EPOLLIN);
    fork_point(&input, 2);
    EXPECT(eventfd_write(fd, 1) == 0 && reported(epoll, fd, 0) == 0);
    EXPECT(watch(epoll, EPOLL_CTL_MOD, fd, EPOLLIN | EPOLLOUT) == 0);
    int copy = dup(fd);
    EXPECT(close(fd) == 0 && reported(epoll, fd, 0) == (EPOLLIN | EPOLLOUT));
    EXPECT(close(copy) == 0 && reported(epoll, fd, 0) == 0);
}

static void check_epoll_hangups(void)
{
    int epoll = epoll_create(1), ends[2];
    for (int kept = 0; kept < 2; kept++) {
        EXPECT(pipe(ends) == 0 && watch(epoll, EPOLL_CTL_ADD, ends[kept], 0) == 0);
        EXPECT(reported(epoll, -1, 0) == 0 && close(ends[!kept]) == 0);
        EXPECT(reported(epoll, ends[kept], 0) == (kept ? EPOLLERR : EPOLLHUP));
        EXPECT(epoll_ctl(epoll, EPOLL_CTL_DEL, ends[kept], NULL) == 0);
    }
}

static void check_masks_while_waiting(void)
{
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    EXPECT(raise(SIGUSR1) == 0 && is_pending(SIGUSR1) && FAILS(ppoll(NULL, 0, NULL, &none), EINTR));
    EXPECT(raise(SIGUSR1) == 0 && FAILS(pselect(0, NULL, NULL, NULL, NULL, &none), EINTR));
    EXPECT(raise(SIGUSR1) == 0 && FAILS(epoll_pwait(early, &event, 1, -1, &none), EINTR));
    EXPECT(!is_pending(SIGUSR1) && raise(SIGUSR1) == 0 && is_pending(SIGUSR1));
}

static void check_timer_and_signal(void)
{
    uint64_t count;
    struct signalfd_siginfo info;
    EXPECT(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = span(MILLISECOND)}, 0) == 0);
    EXPECT(reported(early, timer, -1) == EPOLLIN && state(timer) == POLLIN);
    EXPECT(read(timer, &count, 8) == 8 && count == 1 && state(timer) == 0);
    EXPECT(FAILS(read(signals, &info, sizeof info), EAGAIN));
    EXPECT(sigqueue(getpid(), SIGUSR2, (union sigval){.sival_int = 42}) == 0);
    fork_point(&input, 1);
    EXPECT(reported(early, signals, -1) == EPOLLIN && FAILS(read(signals, &info, 8), EINVAL));
    EXPECT(read(signals, &info, sizeof info) == sizeof info && state(signals) == 0);
    EXPECT(info.ssi_signo == SIGUSR2 && info.ssi_int == 42 && info.ssi_code == SI_QUEUE);
}

static void *wait_in(void *call)
{
    int fd = wakers[0];
    fd_set in;
    FD_ZERO(&in);
    FD_SET(fd, &in);
    if (*(char *)call == 's') {
        EXPECT(select(fd + 1, &in, NULL, NULL, &(struct timeval){3600, 0}) == 1);
    } else if (*(char *)call == 'p') {
        EXPECT(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1);
    } else {
        int epoll = epoll_create1(0);
        EXPECT(watch(epoll, EPOLL_CTL_ADD, fd, EPOLLIN) == 0 && eventfd_write(counter, 1) == 0);
        EXPECT(reported(epoll, fd, -1) == EPOLLIN);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    eventfd_t value;
    sigset_t set = only(SIGUSR2);
    on_signal(SIGUSR1, do_nothing, SA_RESTART);
    mask(SIG_BLOCK, SIGUSR1);
    mask(SIG_BLOCK, SIGUSR2);
    early = epoll_create1(0);
    counter = eventfd(0, 0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    signals = signalfd(-1, &set, SFD_NONBLOCK);
    EXPECT(pipe(wakers) == 0 && watch(early, EPOLL_CTL_ADD, counter, EPOLLIN) == 0);
    EXPECT(watch(early, EPOLL_CTL_ADD, timer, EPOLLIN) == 0);
    EXPECT(watch(early, EPOLL_CTL_ADD, signals, EPOLLIN) == 0);
    pthread_t waiters[] = {start(wait_in, "select"), start(wait_in, "poll"),
                           start(wait_in, "epoll")};
    EXPECT(eventfd_read(counter, &value) == 0);

    input = read_input(argc, argv);
    EXPECT(state(early) == 0 && state(wakers[0]) == 0 && !is_pending(SIGUSR1));
    check_timeouts();
    fork_point(&input, 0);
    check_poll();
    check_always_ready("/dev/null");
    if (argc > 1)
        check_always_ready(argv[1]);
    check_select();
    check_epoll_errors();
    check_epoll_modes();
    check_epoll_hangups();
    check_masks_while_waiting();
    check_timer_and_signal();
    EXPECT(write(wakers[1], "x", 1) == 1);
    for (int i = 0; i < 3; i++)
        join(waiters[i]);
    EXPECT(watch(early, EPOLL_CTL_ADD, wakers[1], EPOLLOUT) == 0 && raise(SIGUSR2) == 0);
    printf("%u\n", digest(&input));
}
