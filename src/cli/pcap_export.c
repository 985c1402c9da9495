#include "cli/pcap_export.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "exec/dialogue.h"
#include "exec/peer_socket.h"

enum {
    CLIENT_PORT = 54321,   // which no dissector claims
    SEGMENT_BYTES = 16384, // well within the window
    FRAME_BYTES = 1 << 17,
    HOP_LIMIT = 64,
    FRAME_GAP_US = 1000,
};

struct side {
    uint8_t address[sizeof(struct in6_addr)];
    uint16_t port;
    uint32_t sequence; // of its next byte
};

struct flow {
    pcap_dumper_t *dumper;
    bool is_ipv6;
    uint8_t protocol;
    struct side client, server;
    uint32_t frame_count;
    uint8_t frame[FRAME_BYTES];
};

static struct side *other(struct flow *flow, const struct side *side)
{
    return side == &flow->client ? &flow->server : &flow->client;
}

// Checksums, as in RFC 1071. Only the last bytes to be added may be odd in number.

static uint64_t add_words(uint64_t sum, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    for (size_t i = 0; i < size; i++)
        sum += (uint64_t)bytes[i] << (i % 2 ? 0 : 8);
    return sum;
}

static uint16_t checksum(uint64_t sum)
{
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    return htons((uint16_t)~sum);
}

static uint16_t transport_checksum(const struct flow *flow, struct input header,
                                   struct input payload)
{
    uint64_t sum = flow->protocol + header.size + payload.size;
    sum = add_words(sum, flow->client.address, sizeof flow->client.address);
    sum = add_words(sum, flow->server.address, sizeof flow->server.address);
    return checksum(
        add_words(add_words(sum, header.data, header.size), payload.data, payload.size));
}

// Frames.

static uint8_t *put_ipv4(uint8_t *at, struct flow *flow, const struct side *from, uint32_t size)
{
    struct ip header = {.ip_v = IPVERSION,
                        .ip_hl = sizeof header / 4,
                        .ip_len = htons((uint16_t)(sizeof header + size)),
                        .ip_off = htons(IP_DF),
                        .ip_ttl = HOP_LIMIT,
                        .ip_p = flow->protocol};
    memcpy(&header.ip_src, from->address, sizeof header.ip_src);
    memcpy(&header.ip_dst, other(flow, from)->address, sizeof header.ip_dst);
    header.ip_sum = checksum(add_words(0, &header, sizeof header));
    return mempcpy(at, &header, sizeof header);
}

static uint8_t *put_ipv6(uint8_t *at, struct flow *flow, const struct side *from, uint32_t size)
{
    struct ip6_hdr header = {.ip6_flow = htonl(6U << 28),
                             .ip6_plen = htons((uint16_t)size),
                             .ip6_nxt = flow->protocol,
                             .ip6_hlim = HOP_LIMIT};
    memcpy(&header.ip6_src, from->address, sizeof header.ip6_src);
    memcpy(&header.ip6_dst, other(flow, from)->address, sizeof header.ip6_dst);
    return mempcpy(at, &header, sizeof header);
}

static void put_frame(struct flow *flow, const struct side *from, struct input header,
                      struct input payload)
{
    struct ether_header link = {.ether_type = htons(flow->is_ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP)};
    uint8_t *end = mempcpy(flow->frame, &link, sizeof link);
    end = (flow->is_ipv6 ? put_ipv6 : put_ipv4)(end, flow, from, header.size + payload.size);
    end = mempcpy(end, header.data, header.size);
    if (payload.size)
        end = mempcpy(end, payload.data, payload.size);

    uint32_t size = (uint32_t)(end - flow->frame);
    long micros = (long)flow->frame_count++ * FRAME_GAP_US;
    struct pcap_pkthdr record = {{micros / 1000000, micros % 1000000}, size, size};
    pcap_dump((u_char *)flow->dumper, &record, flow->frame);
}

static void put_datagram(struct flow *flow, const struct side *from, struct input payload)
{
    payload.size = MIN(payload.size, MAX_DATAGRAM_BYTES);
    struct udphdr udp = {.uh_sport = htons(from->port),
                         .uh_dport = htons(other(flow, from)->port),
                         .uh_ulen = htons((uint16_t)(sizeof udp + payload.size))};
    struct input header = {(const uint8_t *)&udp, sizeof udp};
    uint16_t sum = transport_checksum(flow, header, payload);
    udp.uh_sum = sum ? sum : UINT16_MAX; // 0 means none
    put_frame(flow, from, header, payload);
}

static void put_segment(struct flow *flow, struct side *from, uint8_t flags, struct input payload)
{
    const struct side *to = other(flow, from);
    struct tcphdr tcp = {.th_sport = htons(from->port),
                         .th_dport = htons(to->port),
                         .th_seq = htonl(from->sequence),
                         .th_ack = htonl(flags & TH_ACK ? to->sequence : 0),
                         .th_off = sizeof tcp / 4,
                         .th_flags = flags,
                         .th_win = htons(UINT16_MAX)};
    struct input header = {(const uint8_t *)&tcp, sizeof tcp};
    tcp.th_sum = transport_checksum(flow, header, payload);
    put_frame(flow, from, header, payload);
    from->sequence += payload.size + (flags & (TH_SYN | TH_FIN) ? 1 : 0);
}

// The connection.

// `flag` is TH_SYN or TH_FIN.
static void put_handshake(struct flow *flow, struct side *first, uint8_t flag)
{
    const struct input nothing = {0};
    put_segment(flow, first, flag == TH_SYN ? flag : flag | TH_ACK, nothing);
    put_segment(flow, other(flow, first), flag | TH_ACK, nothing);
    put_segment(flow, first, TH_ACK, nothing);
}

static void put_stream(struct flow *flow, struct side *from, struct input bytes)
{
    for (uint32_t offset = 0; offset < bytes.size; offset += SEGMENT_BYTES) {
        struct input payload = {bytes.data + offset, MIN(bytes.size - offset, SEGMENT_BYTES)};
        put_segment(flow, from, TH_PUSH | TH_ACK, payload);
        put_segment(flow, other(flow, from), TH_ACK, (struct input){0});
    }
}

static void put_dialogue(struct flow *flow, struct side *target, struct input dialogue)
{
    bool is_tcp = flow->protocol == IPPROTO_TCP;
    if (is_tcp)
        put_handshake(flow, &flow->client, TH_SYN);
    struct dialogue_turn turn;
    for (uint32_t offset = 0; dialogue_next(dialogue, &offset, &turn);) {
        struct side *from = turn.is_from_target ? target : other(flow, target);
        if (is_tcp)
            put_stream(flow, from, turn.bytes);
        else
            put_datagram(flow, from, turn.bytes);
    }
    if (is_tcp)
        put_handshake(flow, other(flow, target), TH_FIN);
}

static void name_sides(struct flow *flow, const struct endpoint *endpoint)
{
    const union socket_address *address = &endpoint->address;
    const struct in_addr loopback = {htonl(INADDR_LOOPBACK)};
    bool is_unix = address->any.sa_family == AF_UNIX;
    flow->is_ipv6 = address->any.sa_family == AF_INET6;
    flow->protocol = endpoint->type == SOCK_DGRAM ? IPPROTO_UDP : IPPROTO_TCP;
    flow->server.port = is_unix ? PORT_OF_UNIX_SOCKETS : endpoint_port(endpoint);
    flow->client.port = flow->server.port == CLIENT_PORT ? CLIENT_PORT + 1 : CLIENT_PORT;
    if (flow->is_ipv6) {
        memcpy(flow->client.address, &in6addr_loopback, sizeof in6addr_loopback);
        memcpy(flow->server.address, &address->ipv6.sin6_addr, sizeof in6addr_loopback);
    } else {
        memcpy(flow->client.address, &loopback, sizeof loopback);
        memcpy(flow->server.address, is_unix ? &loopback : &address->ipv4.sin_addr,
               sizeof loopback);
    }
}

bool pcap_export(const char *path, const struct endpoint *endpoint, struct input dialogue,
                 struct error *error)
{
    struct draft draft;
    struct flow *flow = allocate(1, sizeof *flow);
    pcap_t *format = pcap_open_dead(DLT_EN10MB, FRAME_BYTES);
    flow->dumper = format ? pcap_dump_fopen(format, draft_open(&draft)) : NULL;
    if (!flow->dumper)
        out_of_memory();

    struct endpoint reachable = endpoint_reachable(endpoint);
    name_sides(flow, &reachable);
    put_dialogue(flow, endpoint->role == ENDPOINT_SERVER ? &flow->server : &flow->client, dialogue);
    pcap_dump_close(flow->dumper); // and with it the draft's stream
    pcap_close(format);
    free(flow);

    bool ok = file_publish(path, draft.text, draft.size, error);
    free(draft.text);
    return ok;
}
