#include "sandbox/loopback.h"

#include <errno.h>
#include <limits.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LOOPBACK_INDEX = 1 // in every namespace
};

// Gives the kernel's errno, or 0.
static int ask_kernel(const struct nlmsghdr *request)
{
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } reply;
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0)
        return errno;
    bool ok = send(fd, request, request->nlmsg_len, 0) > 0 && recv(fd, &reply, sizeof reply, 0) > 0;
    int failure = ok ? -reply.result.error : errno;
    close(fd);
    return failure;
}

bool loopback_add_address(int family, const void *address, size_t size)
{
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg interface;
        struct rtattr attribute;
        struct in6_addr address;
    } request = {
        .header = {.nlmsg_len = (uint32_t)NLMSG_LENGTH(sizeof(struct ifaddrmsg) + RTA_LENGTH(size)),
                   .nlmsg_type = RTM_NEWADDR,
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL},
        .interface = {.ifa_family = (uint8_t)family,
                      .ifa_prefixlen = (uint8_t)(size * 8),
                      .ifa_flags = IFA_F_NODAD,
                      .ifa_index = LOOPBACK_INDEX},
        .attribute = {(uint16_t)RTA_LENGTH(size), IFA_LOCAL},
    };
    memcpy(&request.address, address, size);
    errno = ask_kernel(&request.header);
    return !errno || errno == EEXIST;
}

// A line starts "SLOT: ADDRESS:PORT ADDRESS:PORT STATE UNSENT:UNREAD", in hexadecimal.
enum column {
    COLUMN_PORT = 2, // counted in colons
    COLUMN_UNREAD = 4,
};

static unsigned long read_column(const char *line, enum column column)
{
    for (unsigned colons = 0; *line && colons < column; line++)
        colons += *line == ':';
    return strtoul(line, NULL, 16);
}

// Whether the column of any socket lies between `least` and `most`.
static bool lists(const char *path, enum column column, unsigned long least, unsigned long most)
{
    FILE *table = fopen(path, "re");
    if (!table)
        return false;
    bool found = false;
    for (char line[256]; !found && fgets(line, sizeof line, table);) {
        unsigned long value = read_column(line, column);
        found = value >= least && value <= most;
    }
    fclose(table);
    return found;
}

bool loopback_has_udp_port(uint16_t port)
{
    return lists("/proc/self/net/udp", COLUMN_PORT, port, port) ||
           lists("/proc/self/net/udp6", COLUMN_PORT, port, port);
}

bool loopback_has_unread(int type)
{
    bool is_udp = type == SOCK_DGRAM;
    return lists(is_udp ? "/proc/self/net/udp" : "/proc/self/net/tcp", COLUMN_UNREAD, 1,
                 ULONG_MAX) ||
           lists(is_udp ? "/proc/self/net/udp6" : "/proc/self/net/tcp6", COLUMN_UNREAD, 1,
                 ULONG_MAX);
}
