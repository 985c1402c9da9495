#include "instrument/client.h"

#include <stdlib.h>

#define LIST_CLIENT(NAME, name, bytes) name##_client,

void clients_open(struct clients *clients, unsigned wanted, struct client_setup setup)
{
    static struct client *(*const opens[])(const struct client_setup *) = {CLIENTS(LIST_CLIENT)};
    setup.by_id = clients->by_id;
    for (size_t id = 0; id < CLIENT_COUNT; id++)
        clients->by_id[id] = wanted & CLIENT_BIT(id) ? opens[id](&setup) : NULL;
}

void clients_close(struct clients *clients)
{
    CALL_CLIENTS(clients, close);
    for (size_t id = 0; id < CLIENT_COUNT; id++)
        free(clients->by_id[id]);
}
