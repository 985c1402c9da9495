// The loopback of the caller's network namespace. These are for spaces_call.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Gives it one more address, of AF_INET or AF_INET6. Failure leaves the cause in errno.
bool loopback_add_address(int family, const void *address, size_t size);

bool loopback_has_udp_port(uint16_t port);
// Whether bytes or a connection wait to be taken from any socket of that type.
bool loopback_has_unread(int type);
