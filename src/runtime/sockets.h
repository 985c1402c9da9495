// Makes sockets, and passes on their calls. Besides those of network.h, there are Unix sockets that
// need no kernel: pairs, and those that try in vain to reach a local service, as glibc does for
// nscd and syslog.
#pragma once

#include "runtime/thread.h"

// socket and socketpair.
long sockets_create(struct thread *thread, struct syscall *call);
// The calls whose first argument is a socket.
long sockets_serve(struct thread *thread, struct syscall *call);
