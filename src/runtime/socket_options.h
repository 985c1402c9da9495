// The options of an emulated socket. They are kept and told, but few change anything.
#pragma once

#include "runtime/network.h"

long socket_options_set(struct guest *guest, struct network_socket *socket,
                        const struct syscall *call);
long socket_options_get(struct network_socket *socket, const struct syscall *call);
// Whether one that is a number has been set to anything but 0.
bool socket_options_has(const struct network_socket *socket, int level, int name);
// SO_RCVTIMEO in nanoseconds, or 0.
uint64_t socket_options_time_limit(const struct network_socket *socket);
// Sets them all on a socket of the kernel's.
void socket_options_apply(const struct network_socket *socket, long fd);
