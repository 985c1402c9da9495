// event_server select|poll|epoll|threads|datagrams|worker|reexec [counts]
//
// Servers in the usual styles, with a second socket that nobody calls. Each answers a message with
// its size, and aborts at one that starts with "!" right after one that started with "?".
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PORT = 8000,
    TICK_MS = 1000,
};

static bool *was_asked; // in memory that a fork leaves out
static int *children;   // in memory that they share

static bool counts; // it makes a child for each message

static void require(bool condition)
{
    if (!condition)
        exit(9);
}

static int open_socket(int type, uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_ANY)}, {0}};
    int fd = socket(AF_INET, type, 0);
    require(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    require(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    require(type == SOCK_DGRAM || listen(fd, 8) == 0);
    return fd;
}

static void *map_page(int sharing)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    require(page != MAP_FAILED);
    return page;
}

static size_t answer(char first, size_t size, char reply[32])
{
    if (*was_asked && first == '!')
        abort();
    *was_asked = first == '?';
    if (counts && fork() == 0)
        _exit(!++*children);
    if (counts && wait(NULL) > 0)
        return (size_t)sprintf(reply, "%d children\n", *children);
    return (size_t)sprintf(reply, "%zu bytes\n", size);
}

// False once the connection has ended.
static bool serve(int fd)
{
    char first, head[2], rest[4096], reply[32];
    ssize_t got = recv(fd, &first, 1, MSG_PEEK);
    if (got <= 0) {
        bool is_open = got < 0 && errno == EAGAIN;
        require(is_open || (write(fd, "closing\n", 8) == 8 && close(fd) == 0));
        return is_open;
    }
    int unread = 0;
    require(ioctl(fd, FIONREAD, &unread) == 0);
    struct iovec parts[] = {{head, sizeof head}, {rest, sizeof rest}};
    got = recvmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);
    require(got > 0 && got <= unread && *head == first);
    struct iovec whole = {reply, answer(first, (size_t)got, reply)};
    require(sendmsg(fd, &(struct msghdr){.msg_iov = &whole, .msg_iovlen = 1}, MSG_NOSIGNAL) > 0);
    return true;
}

static int by_select(int listener, int connection)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(listener, &set);
    if (connection >= 0)
        FD_SET(connection, &set);
    require(select(FD_SETSIZE, &set, NULL, NULL, NULL) == 1);
    return FD_ISSET(listener, &set) ? listener : connection;
}

static int by_poll(int listener, int connection)
{
    struct pollfd set[] = {{listener, POLLIN, 0}, {connection, POLLIN, 0}};
    while (poll(set, 2, TICK_MS) == 0)
        continue;
    return set[0].revents ? listener : connection;
}

static int by_epoll(int listener, int connection)
{
    static int epoll;
    epoll = epoll ? epoll : epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){EPOLLIN, {.fd = listener}});
    epoll_ctl(epoll, EPOLL_CTL_ADD, connection,
              &(struct epoll_event){EPOLLIN | EPOLLET, {.fd = connection}});
    struct epoll_event event;
    while (epoll_wait(epoll, &event, 1, TICK_MS) == 0)
        continue;
    return event.data.fd;
}

static _Noreturn void run_event_loop(int listener, int (*await)(int listener, int connection))
{
    for (int connection = -1;;) {
        if (await(listener, connection) == listener)
            connection = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
        else if (!serve(connection))
            connection = -1;
    }
}

static void *serve_in_thread(void *fd)
{
    while (serve((int)(size_t)fd))
        continue;
    return NULL;
}

static _Noreturn void serve_datagrams(int fd)
{
    for (;;) {
        char start[4] = "", reply[32];
        struct sockaddr_in peer;
        struct iovec part = {start, sizeof start};
        struct mmsghdr message = {{&peer, sizeof peer, .msg_iov = &part, .msg_iovlen = 1}, 0};
        require(recvmmsg(fd, &message, 1, MSG_TRUNC, NULL) == 1);
        require((message.msg_len > sizeof start) == !!(message.msg_hdr.msg_flags & MSG_TRUNC));
        part = (struct iovec){reply, answer(*start, message.msg_len, reply)};
        require(sendmmsg(fd, &message, 1, 0) == 1);
    }
}

// The first process waits for word from a daemon, and that for its worker.
static void become_worker(void)
{
    int ready[2];
    require(pipe(ready) == 0);
    if (fork() != 0) {
        close(ready[1]);
        _exit(read(ready[0], &(char){0}, 1) != 1);
    }
    close(ready[0]);
    require(setsid() > 0 && write(ready[1], "!", 1) == 1);
    if (fork() != 0)
        _exit(wait(NULL) < 0);
}

// Each connection goes to a new image of this program, on stdin, and its first words down a pipe.
static _Noreturn void execute_for_each(int listener, char *name)
{
    for (int words[2];; wait(NULL)) {
        int connection = accept(listener, NULL, NULL), self = open("/proc/self/exe", O_RDONLY);
        require(pipe(words) == 0);
        if (fork() == 0) {
            require(dup2(connection, STDIN_FILENO) >= 0 && dup2(words[0], STDERR_FILENO) >= 0);
            fexecve(self, (char *[]){name, "child", NULL}, environ);
        }
        require(write(words[1], "hi", 2) == 2 && close(connection) == 0);
    }
}

static int serve_as_child(void)
{
    char greeting[2];
    require(read(STDERR_FILENO, greeting, 2) == 2 && write(STDIN_FILENO, greeting, 2) == 2);
    return serve_in_thread(NULL) != NULL;
}

int main(int count, char **words)
{
    const char *style = count > 1 ? words[1] : "";
    counts = count > 2 && *words[2];
    children = map_page(MAP_SHARED);
    if (strcmp(style, "worker") == 0)
        become_worker();
    was_asked = map_page(MAP_PRIVATE);
    require(madvise(was_asked, 1, MADV_DONTFORK) == 0);
    if (strcmp(style, "child") == 0)
        return serve_as_child();
    open_socket(SOCK_DGRAM, PORT + 1);
    if (strcmp(style, "datagrams") == 0)
        serve_datagrams(open_socket(SOCK_DGRAM, PORT));
    int listener = open_socket(SOCK_STREAM, PORT);
    if (strcmp(style, "reexec") == 0)
        execute_for_each(listener, words[0]);
    if (strcmp(style, "threads") != 0)
        run_event_loop(listener, *style == 's' ? by_select : *style == 'p' ? by_poll : by_epoll);
    for (pthread_t thread;; pthread_detach(thread))
        require(!pthread_create(&thread, NULL, serve_in_thread,
                                (void *)(size_t)accept(listener, NULL, NULL)));
}
