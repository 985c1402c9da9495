#include "runtime/search.h"

#include "runtime/guest.h"

static struct found_socket *add(enum endpoint_role role, int type, const struct address *address)
{
    struct socket_search *search = &SHARED->results.search;
    uint32_t count = (uint32_t)smaller(search->count, COUNT_OF(search->sockets));
    for (struct found_socket *found = search->sockets; found < search->sockets + count; found++) {
        struct address known = address_of(&found->endpoint);
        if (found->endpoint.role == role && found->endpoint.type == type &&
            address_equal(&known, address))
            return found;
    }
    bool has_name = address->as.any.sa_family == AF_UNIX || address_port(address);
    if (count == COUNT_OF(search->sockets) || !has_name)
        return NULL;
    search->sockets[count] =
        (struct found_socket){.endpoint = {role, type, address->size, address->as}};
    search->count = count + 1;
    return &search->sockets[count];
}

void search_note_socket(enum endpoint_role role, int type, const struct address *address)
{
    if (search_is_on())
        add(role, type, address);
}

static int option_of(uint64_t fd, int name)
{
    int value = 0;
    sys(getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

void search_note_call(const struct syscall *call)
{
    bool sends = call->number == __NR_sendto, is_client = sends || call->number == __NR_connect;
    int family = option_of(call->arg[0], SO_DOMAIN), type = option_of(call->arg[0], SO_TYPE);
    struct address address;
    if (family != AF_INET && family != AF_INET6 && (family != AF_UNIX || is_client))
        return;
    if (call->number == __NR_listen) {
        address = address_wildcard(family);
        address.size = sizeof address.as;
        sys(getsockname, call->arg[0], &address.as, &address.size);
    } else if ((!is_client && (call->number != __NR_bind || type != SOCK_DGRAM)) ||
               address_read(&address, family, call->arg[sends ? 4 : 1],
                            (uint32_t)call->arg[sends ? 5 : 2])) {
        return;
    }
    struct found_socket *found = add(is_client ? ENDPOINT_CLIENT : ENDPOINT_SERVER, type, &address);
    if (found)
        found->is_awaited = !is_client;
}

void search_note_release(void)
{
    struct socket_search *search = &SHARED->results.search;
    for (uint32_t i = 0; i < smaller(search->count, COUNT_OF(search->sockets)); i++)
        search->sockets[i].is_awaited |= search->sockets[i].endpoint.role == ENDPOINT_SERVER;
}

long search_note_stdin(struct thread *thread)
{
    struct socket_search *search = &SHARED->results.search;
    search->read_stdin = true;
    for (uint32_t i = 0; i < smaller(search->count, COUNT_OF(search->sockets)); i++)
        if (search->sockets[i].endpoint.role == ENDPOINT_SERVER)
            return SYSCALL_NOT_SERVED;
    return scheduler_end_run(thread, ENDING_IDLE);
}

bool search_is_done(struct guest *guest)
{
    bool is_done = false;
    FOR_EACH_FILE (file, &guest->state.descriptors) {
        const struct network_socket *socket = file->kind == FILE_NETWORK ? file->object : NULL;
        if (!socket || !socket->is_awaited || socket->remote.size ||
            !(socket->is_listening || socket->has_own_name))
            continue;
        struct found_socket *found = guest->tries_parent || !socket->has_own_name
                                         ? NULL
                                         : add(ENDPOINT_SERVER, socket->type, &socket->local);
        if (found)
            found->is_awaited = true;
        is_done = true;
    }
    return is_done;
}
