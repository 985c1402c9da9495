#include "seeds/packet.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <pcap/dlt.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    NO_TYPE = -1,
    VLAN_TAG_BYTES = 4,
    ETHERTYPE_OUTER_VLAN = 0x88a8,
    EXTENSION_UNIT = 8, // bytes, in which IPv6 measures its extension headers
};

static const struct link {
    int link_type;
    uint32_t header_bytes;
    int type_at; // of the EtherType. Without one, IP is known by its version
} links[] = {
    {DLT_EN10MB, 14, 12},   {DLT_LINUX_SLL, 16, 14}, {DLT_LINUX_SLL2, 20, 0},
    {DLT_NULL, 4, NO_TYPE}, {DLT_LOOP, 4, NO_TYPE},  {DLT_RAW, 0, NO_TYPE},
    {DLT_IPV4, 0, NO_TYPE}, {DLT_IPV6, 0, NO_TYPE},
};

// What is left of a frame.
struct cursor {
    const uint8_t *at;
    uint32_t captured;
    uint32_t sent; // as the last header with a length says
};

static bool skip(struct cursor *cursor, uint32_t size)
{
    if (size > cursor->captured)
        return false;
    *cursor = (struct cursor){cursor->at + size, cursor->captured - size, cursor->sent - size};
    return true;
}

static bool take(struct cursor *cursor, void *header, uint32_t size)
{
    if (size <= cursor->captured)
        memcpy(header, cursor->at, size);
    return skip(cursor, size);
}

// Cuts off padding, such as Ethernet's.
static void set_length(struct cursor *cursor, uint32_t size)
{
    cursor->sent = size;
    cursor->captured = MIN(cursor->captured, size);
}

static const struct link *find_link(int link_type)
{
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (links[i].link_type == link_type)
            return &links[i];
    return NULL;
}

bool packet_knows_link(int link_type)
{
    return find_link(link_type);
}

static bool skip_link(struct cursor *cursor, const struct link *link)
{
    const uint8_t *header = cursor->at;
    if (!skip(cursor, link->header_bytes))
        return false;
    if (link->type_at == NO_TYPE)
        return true;
    int type = header[link->type_at] << 8 | header[link->type_at + 1];
    for (uint8_t tag[VLAN_TAG_BYTES]; type == ETHERTYPE_VLAN || type == ETHERTYPE_OUTER_VLAN;
         type = tag[2] << 8 | tag[3])
        if (!take(cursor, tag, sizeof tag))
            return false;
    return type == ETHERTYPE_IP || type == ETHERTYPE_IPV6;
}

// A length of 0 is left for the network card to fill in. Only a first fragment has the ports.
static bool take_ipv4(struct cursor *cursor, struct captured_packet *packet, uint8_t *protocol)
{
    struct iphdr header;
    struct cursor start = *cursor;
    if (!take(&start, &header, sizeof header) || header.ihl * 4U < sizeof header ||
        (ntohs(header.frag_off) & IP_OFFMASK))
        return false;
    memcpy(packet->from.address, &header.saddr, sizeof header.saddr);
    memcpy(packet->to.address, &header.daddr, sizeof header.daddr);
    *protocol = header.protocol;
    if (header.tot_len)
        set_length(cursor, ntohs(header.tot_len));
    return skip(cursor, header.ihl * 4U);
}

static bool is_extension(uint8_t protocol)
{
    return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_FRAGMENT;
}

static bool take_ipv6(struct cursor *cursor, struct captured_packet *packet, uint8_t *protocol)
{
    struct ip6_hdr header;
    if (!take(cursor, &header, sizeof header))
        return false;
    memcpy(packet->from.address, &header.ip6_src, sizeof header.ip6_src);
    memcpy(packet->to.address, &header.ip6_dst, sizeof header.ip6_dst);
    if (header.ip6_plen)
        set_length(cursor, ntohs(header.ip6_plen));

    // Each extension starts as a fragment's does, which has 0 for its length.
    struct ip6_frag extension;
    for (*protocol = header.ip6_nxt; is_extension(*protocol); *protocol = extension.ip6f_nxt)
        if (!take(cursor, &extension, sizeof extension) ||
            (*protocol == IPPROTO_FRAGMENT && (extension.ip6f_offlg & IP6F_OFF_MASK)) ||
            !skip(cursor, extension.ip6f_reserved * (uint32_t)EXTENSION_UNIT))
            return false;
    return true;
}

static bool take_ip(struct cursor *cursor, struct captured_packet *packet, uint8_t *protocol)
{
    int version = cursor->captured ? *cursor->at >> 4 : 0;
    return version == 4 ? take_ipv4(cursor, packet, protocol)
                        : version == 6 && take_ipv6(cursor, packet, protocol);
}

static bool take_tcp(struct cursor *cursor, struct captured_packet *packet)
{
    struct tcphdr header;
    if (!take(cursor, &header, sizeof header) || header.doff * 4U < sizeof header)
        return false;
    packet->is_tcp = true;
    packet->from.port = ntohs(header.source);
    packet->to.port = ntohs(header.dest);
    packet->syn = header.syn;
    packet->ack = header.ack;
    packet->sequence = ntohl(header.seq);
    return skip(cursor, header.doff * 4U - (uint32_t)sizeof header);
}

static bool take_udp(struct cursor *cursor, struct captured_packet *packet)
{
    struct udphdr header;
    if (!take(cursor, &header, sizeof header) || ntohs(header.len) < sizeof header)
        return false;
    packet->from.port = ntohs(header.source);
    packet->to.port = ntohs(header.dest);
    set_length(cursor, ntohs(header.len) - (uint32_t)sizeof header);
    return true;
}

bool packet_decode(int link_type, struct input frame, struct captured_packet *packet)
{
    const struct link *link = find_link(link_type);
    struct cursor cursor = {frame.data, frame.size, frame.size};
    uint8_t protocol;
    *packet = (struct captured_packet){0};
    if (!link || !skip_link(&cursor, link) || !take_ip(&cursor, packet, &protocol) ||
        !(protocol == IPPROTO_TCP ? take_tcp(&cursor, packet)
                                  : protocol == IPPROTO_UDP && take_udp(&cursor, packet)))
        return false;
    packet->payload = (struct input){cursor.at, cursor.captured};
    packet->missing = cursor.sent - cursor.captured;
    return true;
}
