// talker server|client stream|datagram|packet ADDRESS [HABIT...]
//
// ADDRESS is an IP address, to which port 700 is added, or a Unix socket's path or @name. It puts
// "got " before each message and sends it back. "boom" crashes it once it has had "login".
#include <arpa/inet.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PORT = 700,
    NOBODY = 65534,
    NAP_MICROS = 30000,
};

static char **habits;
static int type;
static union {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local;
} address, peer;
static socklen_t address_size, peer_size;

static bool has_habit(const char *name)
{
    for (char **habit = habits; *habit; habit++)
        if (strcmp(*habit, name) == 0)
            return true;
    return false;
}

static int must(int result)
{
    if (result < 0)
        exit(9);
    return result;
}

static void nap(void)
{
    if (has_habit("naps"))
        usleep(NAP_MICROS);
}

static void parse_address(const char *text)
{
    if (inet_pton(AF_INET, text, &address.ipv4.sin_addr) == 1) {
        address.ipv4.sin_family = AF_INET;
        address.ipv4.sin_port = htons(PORT);
        address_size = sizeof address.ipv4;
    } else if (inet_pton(AF_INET6, text, &address.ipv6.sin6_addr) == 1) {
        address.ipv6.sin6_family = AF_INET6;
        address.ipv6.sin6_port = htons(PORT);
        address_size = sizeof address.ipv6;
    } else {
        address.local.sun_family = AF_UNIX;
        memcpy(address.local.sun_path, text, strlen(text));
        address.local.sun_path[0] = (char)(*text == '@' ? '\0' : *text);
        address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(text));
    }
}

static void say(int fd, const char *bytes, size_t size)
{
    sendto(fd, bytes, size, MSG_NOSIGNAL, peer_size ? &peer.any : NULL, peer_size);
}

static void talk(int fd)
{
    static char reply[1 << 17] = "got ";
    char *message = reply + strlen("got ");
    for (bool is_logged_in = false;;) {
        nap();
        socklen_t size = sizeof peer;
        ssize_t got = recvfrom(fd, message, sizeof reply / 2, 0, &peer.any, &size);
        if (got < 0 || (got == 0 && type != SOCK_DGRAM))
            break;
        peer_size = type == SOCK_DGRAM ? size : 0;
        message[got] = '\0';
        if (strcmp(message, "quit") == 0)
            return;
        if (strcmp(message, "boom") == 0 && is_logged_in)
            *(volatile int *)(size_t)got = 0;
        // These two are habits, or every campaign would find them and pay in forks and time-outs.
        if (has_habit("spawns") && strcmp(message, "spawn") == 0 && must(fork()) == 0)
            _exit(0);
        while (has_habit("spins") && strcmp(message, "spin") == 0)
            getppid();
        is_logged_in |= strcmp(message, "login") == 0;
        say(fd, reply, strlen("got ") + (size_t)got);
    }
    say(fd, "bye", strlen("bye"));
}

static void give_up_privileges(void)
{
    if (!has_habit("jailed") || geteuid() != 0)
        return;
    const unsigned wanted =
        1U << CAP_SYS_CHROOT | 1U << CAP_SETGID | 1U << CAP_SETUID | 1U << CAP_SYS_NICE;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{wanted, wanted, 0}};
    must((int)syscall(SYS_capset, &header, sets));
    must(chroot("."));
    must(setgid(NOBODY));
    must(setuid(NOBODY));
}

static _Noreturn void accept_for_ever(int listener)
{
    must(listen(listener, 1));
    for (;;) {
        nap();
        int fd = must(accept(listener, NULL, NULL));
        bool forks = has_habit("forks");
        if (!forks || must(fork()) == 0) {
            say(fd, "hi", strlen("hi"));
            talk(fd);
            if (forks)
                _exit(0);
        }
        close(fd);
        wait(NULL);
    }
}

static void serve(int fd)
{
    must(bind(fd, &address.any, address_size));
    if (has_habit("detaches"))
        must(daemon(true, true));
    give_up_privileges();
    if (type != SOCK_DGRAM)
        accept_for_ever(fd);
    talk(fd);
}

static void call(int fd)
{
    if (address.any.sa_family == AF_UNIX && type == SOCK_DGRAM)
        must(bind(fd, (struct sockaddr *)&(struct sockaddr_un){AF_UNIX, "reply"},
                  sizeof(struct sockaddr_un)));
    must(connect(fd, &address.any, address_size));
    say(fd, "hi", strlen("hi"));
    talk(fd);
}

int main(int count, char **words)
{
    must(count - 4);
    habits = words + 4;
    type = *words[2] == 's' ? SOCK_STREAM : *words[2] == 'd' ? SOCK_DGRAM : SOCK_SEQPACKET;
    parse_address(words[3]);
    nap();
    (*words[1] == 's' ? serve : call)(must(socket(address.any.sa_family, type, 0)));
    return 0;
}
