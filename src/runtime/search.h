// A run with no endpoint, in which the runtime lists the guest's sockets for the fuzzer to choose
// from. It ends as soon as it is clear that the guest wants its stdin instead.
#pragma once

#include "runtime/addresses.h"

static inline bool search_is_on(void)
{
    return SHARED->setup.input_route == INPUT_ON_SOCKET && !SHARED->setup.endpoint.role;
}

void search_note_socket(enum endpoint_role role, int type, const struct address *address);
// bind, listen, connect and sendto, on a socket of the kernel's.
void search_note_call(const struct syscall *call);
// From now on we cannot see what the guest waits for, so all its servers count as awaited.
void search_note_release(void);
// Gives SYSCALL_NOT_SERVED, unless that ends the search.
long search_note_stdin(struct thread *thread);
// All threads wait. True if they wait for a socket, so that there is no more to see.
bool search_is_done(struct guest *guest);
