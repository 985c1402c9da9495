#include "runtime/addresses.h"

enum {
    LOOPBACK_NETWORK = 127
};

struct address address_wildcard(int family)
{
    uint32_t size = family == AF_INET    ? sizeof(struct sockaddr_in)
                    : family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                         : sizeof(sa_family_t);
    struct address address;
    memset(&address, 0, sizeof address);
    address.size = size;
    address.as.any.sa_family = (sa_family_t)family;
    return address;
}

long address_read(struct address *address, int family, uint64_t from, uint32_t size)
{
    *address = address_wildcard(family);
    if (size < address->size || (family == AF_UNIX && size > sizeof address->as))
        return -EINVAL;
    address->size = family == AF_UNIX ? size : address->size;
    if (copy_in(&address->as, from, address->size))
        return -EFAULT;
    char *path = address->as.local.sun_path;
    if (family == AF_UNIX && *path) {
        path[sizeof address->as.local.sun_path - 1] = '\0';
        address->size = (uint32_t)(sizeof(sa_family_t) + string_length(path) + 1);
    }
    if (family == AF_INET)
        memset(address->as.ipv4.sin_zero, 0, sizeof address->as.ipv4.sin_zero);
    return address->as.any.sa_family == family ? 0 : -EAFNOSUPPORT;
}

long address_tell(const struct address *address, uint64_t to, uint64_t size)
{
    uint32_t room;
    if (!to)
        return 0;
    return copy_in(&room, size, sizeof room) ||
                   copy_out(to, &address->as, smaller(room, address->size)) ||
                   copy_out(size, &address->size, sizeof address->size)
               ? -EFAULT
               : 0;
}

uint16_t address_port(const struct address *address)
{
    return address->as.any.sa_family == AF_UNIX ? 0 : __builtin_bswap16(address->as.ipv4.sin_port);
}

struct address address_with_port(struct address address, uint16_t port)
{
    if (address.as.any.sa_family != AF_UNIX)
        address.as.ipv4.sin_port = __builtin_bswap16(port);
    return address;
}

bool address_is_wildcard(const struct address *address)
{
    const uint32_t *words = address->as.ipv6.sin6_addr.s6_addr32;
    if (address->as.any.sa_family == AF_INET6)
        return !(words[0] | words[1] | words[2] | words[3]);
    return address->as.any.sa_family == AF_INET && !address->as.ipv4.sin_addr.s_addr;
}

struct address address_reachable(struct address address)
{
    if (address_is_wildcard(&address) && address.as.any.sa_family == AF_INET)
        address.as.ipv4.sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK);
    else if (address_is_wildcard(&address))
        address.as.ipv6.sin6_addr.s6_addr[15] = 1;
    return address;
}

bool address_is_loopback(const struct address *address)
{
    const uint32_t *words = address->as.ipv6.sin6_addr.s6_addr32;
    if (address->as.any.sa_family == AF_INET)
        return (uint8_t)address->as.ipv4.sin_addr.s_addr == LOOPBACK_NETWORK;
    bool is_mapped = words[2] == __builtin_bswap32(UINT16_MAX);
    return !(words[0] | words[1]) && (is_mapped ? (uint8_t)words[3] == LOOPBACK_NETWORK
                                                : !words[2] && words[3] == __builtin_bswap32(1));
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->size == b->size && memcmp(&a->as, &b->as, a->size) == 0;
}
