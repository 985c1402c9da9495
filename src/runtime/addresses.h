// Socket addresses.
#pragma once

#include "abi/session.h"
#include "runtime/thread.h"

#define NSCD_SOCKET "/var/run/nscd/socket" // which glibc tries before any lookup of a name

struct address {
    uint32_t size; // 0 for none
    union socket_address as;
};

// From the guest, for a socket of this family. Gives 0 or a negative errno.
long address_read(struct address *address, int family, uint64_t from, uint32_t size);
// To the guest as accept does, if `to` is not NULL.
long address_tell(const struct address *address, uint64_t to, uint64_t size);

struct address address_wildcard(int family);
// The same, but the loopback in place of a wildcard.
struct address address_reachable(struct address address);
struct address address_with_port(struct address address, uint16_t port);
uint16_t address_port(const struct address *address);

bool address_is_wildcard(const struct address *address);
bool address_is_loopback(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);

static inline struct address address_of(const struct endpoint *endpoint)
{
    return (struct address){endpoint->address_size, endpoint->address};
}
