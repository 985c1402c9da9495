#include "sandbox/loopback.h"

#include <errno.h>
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

// A line starts "SLOT: ADDRESS:PORT", in hexadecimal.
static bool lists_port(const char *path, uint16_t port)
{
    FILE *table = fopen(path, "re");
    if (!table)
        return false;
    bool found = false;
    for (char line[256]; !found && fgets(line, sizeof line, table);) {
        const char *slot_end = strchr(line, ':');
        const char *address_end = slot_end ? strchr(slot_end + 1, ':') : NULL;
        found = address_end && strtoul(address_end + 1, NULL, 16) == port;
    }
    fclose(table);
    return found;
}

bool loopback_has_udp_port(uint16_t port)
{
    return lists_port("/proc/self/net/udp", port) || lists_port("/proc/self/net/udp6", port);
}
