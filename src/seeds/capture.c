#include "seeds/capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "seeds/capture_file.h"

enum {
    PORTS_NAMED = 8 // in a message
};

// A port that a server had.
struct port {
    bool is_tcp;
    uint16_t number;
    uint64_t bytes;
};

// Those that carried data, the busiest first.
struct ports {
    struct port *items;
    size_t count;
};

struct port_names {
    char text[PORTS_NAMED * sizeof "TCP 65535, " + sizeof " and others"];
};

static const char *transport_name(struct port port)
{
    return port.is_tcp ? "TCP" : "UDP";
}

static int by_traffic(const void *left, const void *right)
{
    const struct port *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->number, b->number);
}

static struct ports list_ports(const struct flows *flows)
{
    struct ports ports = {allocate(flows->count, sizeof *ports.items), 0};
    struct map indices = {0};
    for (size_t i = 0; i < flows->count; i++) {
        const struct captured_flow *flow = &flows->items[i];
        if (flow->bytes == 0)
            continue;
        uint32_t index = map_get(&indices, flow->is_tcp, flow->server.port);
        if (index == MAP_ABSENT) {
            index = (uint32_t)ports.count++;
            ports.items[index] = (struct port){flow->is_tcp, flow->server.port, 0};
            map_put(&indices, flow->is_tcp, flow->server.port, index);
        }
        ports.items[index].bytes += flow->bytes;
    }
    map_close(&indices);
    qsort(ports.items, ports.count, sizeof *ports.items, by_traffic);
    return ports;
}

static struct port_names name_ports(struct ports ports)
{
    struct port_names names = {"none"};
    size_t length = 0;
    for (size_t i = 0; i < ports.count && i < PORTS_NAMED; i++)
        length +=
            (size_t)snprintf(names.text + length, sizeof names.text - length, "%s%s %u",
                             i ? ", " : "", transport_name(ports.items[i]), ports.items[i].number);
    if (ports.count > PORTS_NAMED)
        snprintf(names.text + length, sizeof names.text - length, " and others");
    return names;
}

// The number is 0 for a Unix socket.
static struct port port_of(const struct endpoint *endpoint)
{
    uint16_t number = endpoint_port(endpoint);
    return (struct port){.is_tcp = number == 0 || endpoint->type != SOCK_DGRAM, .number = number};
}

// NULL if none will do.
static const struct port *choose_port(struct ports ports, struct port wanted)
{
    const struct port *busiest = NULL;
    size_t candidates = 0;
    for (const struct port *port = ports.items; port < ports.items + ports.count; port++) {
        if (port->is_tcp != wanted.is_tcp)
            continue;
        if (port->number == wanted.number)
            return port;
        if (candidates++ == 0)
            busiest = port;
    }
    return candidates == 1 || wanted.number == 0 ? busiest : NULL;
}

static bool refuse_ports(const char *path, struct ports ports, struct port wanted,
                         struct error *error)
{
    if (wanted.number == 0)
        return fail(error, "%s has no TCP traffic (its server ports: %s); give a capture that has",
                    path, name_ports(ports).text);
    return fail(error,
                "%s has nothing for %s port %u (its server ports: %s); give a capture of that "
                "port, or one with a single %s port, as from `tcpdump -r IN -w OUT port N`",
                path, transport_name(wanted), wanted.number, name_ports(ports).text,
                transport_name(wanted));
}

static bool add_flows(struct seed_list *list, const char *path, struct flows *flows,
                      struct port port, const struct log *log, struct error *error)
{
    size_t added = 0, incomplete = 0;
    for (size_t i = 0; i < flows->count; i++) {
        struct captured_flow *flow = &flows->items[i];
        struct session_writer session = {0};
        if (flow->is_tcp != port.is_tcp || flow->server.port != port.number)
            continue;
        incomplete += !flow_write(flow, &session);
        if (session.size == 0)
            continue;
        char *name = format_string("%s#%zu", path, ++added);
        seeds_add(list, name, duplicate(session.data, session.size), session.size);
        free(name);
        free(session.data);
    }
    if (incomplete)
        log_note(
            log,
            "%s has missing, cut or fragmented packets in %zu of its connections, so only what "
            "is whole is used; `tcpdump -s 0` captures whole packets",
            path, incomplete);
    return added > 0 ||
           fail(error, "%s has no message from a %s on %s port %u; capture both directions", path,
                flows->plays_client ? "client" : "server", transport_name(port), port.number);
}

static void note_other_port(const char *path, struct port taken, struct port wanted,
                            const struct log *log)
{
    if (wanted.number == 0)
        log_note(log, "using TCP port %u of %s for the Unix socket", taken.number, path);
    else if (taken.number != wanted.number)
        log_note(log, "%s has nothing for %s port %u; using its only one, %u", path,
                 transport_name(wanted), wanted.number, taken.number);
}

bool capture_add(struct seed_list *list, const char *path, struct input file,
                 const struct endpoint *endpoint, const struct log *log, struct error *error)
{
    struct port wanted = port_of(endpoint);
    struct flows flows = {.plays_client = endpoint->role == ENDPOINT_SERVER,
                          .likely_port = wanted.number};
    struct error damage;
    bool is_whole = capture_file_read(file, path, &flows, &damage);
    struct ports ports = list_ports(&flows);
    const struct port *port = choose_port(ports, wanted);
    if (!is_whole && ports.count > 0)
        log_note(log, "%s; using the packets before that", damage.message);

    bool ok;
    if (port) {
        note_other_port(path, *port, wanted, log);
        ok = add_flows(list, path, &flows, *port, log, error);
    } else if (is_whole || ports.count > 0) {
        ok = refuse_ports(path, ports, wanted, error);
    } else {
        ok = fail(error, "%s; capture again, as with `tcpdump -i any -w FILE`", damage.message);
    }
    free(ports.items);
    flows_close(&flows);
    return ok;
}
