#include "capture_builder.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#define PUT_WORDS(capture, ...)                                                                    \
    put(capture, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

enum {
    LINKTYPE_RAW = 101, // what DLT_RAW is in a file
    SNAP_BYTES = 65535,
    MIN_ETHERNET_BYTES = 60,
};

static void put(struct capture *capture, const void *bytes, size_t size)
{
    memcpy(capture->bytes + capture->size, bytes, size);
    capture->size += size;
}

static void put_number(struct capture *frame, size_t width, uint64_t value)
{
    while (width-- > 0)
        frame->bytes[frame->size++] = (uint8_t)(width < sizeof value ? value >> 8 * width : 0);
}

static uint32_t stored_type(int link_type)
{
    return link_type == DLT_RAW ? LINKTYPE_RAW : (uint32_t)link_type;
}

void capture_open(struct capture *capture, int link_type)
{
    *capture = (struct capture){.link_type = link_type};
    PUT_WORDS(capture, 0xa1b2c3d4, 0x40002, 0, 0, SNAP_BYTES, stored_type(link_type));
}

void capture_open_pcapng(struct capture *capture, int link_type)
{
    *capture = (struct capture){.link_type = link_type, .is_pcapng = true};
    PUT_WORDS(capture, 0x0a0d0d0a, 28, 0x1a2b3c4d, 1, UINT32_MAX, UINT32_MAX, 28);
    PUT_WORDS(capture, 1, 20, stored_type(link_type), SNAP_BYTES, 20);
}

static void put_link_header(struct capture *frame, const struct capture *capture)
{
    uint16_t type = capture->is_ipv6 ? 0x86dd : 0x0800;
    if (capture->link_type == DLT_EN10MB) {
        put_number(frame, 12, 0);
        put_number(frame, capture->has_vlan ? 8 : 0, 0x88a8000181000002);
        put_number(frame, 2, type);
    } else if (capture->link_type == DLT_LINUX_SLL) {
        put_number(frame, 16, type);
    } else if (capture->link_type == DLT_LINUX_SLL2) {
        put_number(frame, 2, type);
        put_number(frame, 18, 0);
    } else if (capture->link_type != DLT_RAW) {
        put_number(frame, 4, AF_INET);
    }
}

// IPv6 has an extension header.
static void put_ip_header(struct capture *frame, bool is_ipv6, enum speaker speaker,
                          uint8_t protocol, size_t size)
{
    if (is_ipv6) {
        put_number(frame, 4, 0x60000000);
        put_number(frame, 2, 8 + size);
        put_number(frame, 2, IPPROTO_DSTOPTS << 8);
    } else {
        put_number(frame, 4, 0x45000000 + 20 + size);
        put_number(frame, 6, protocol);
        put_number(frame, 2, 0);
    }
    put_number(frame, is_ipv6 ? 16 : 4, INADDR_LOOPBACK + speaker);
    put_number(frame, is_ipv6 ? 16 : 4, INADDR_LOOPBACK + !speaker);
    put_number(frame, is_ipv6 ? 8 : 0, (uint64_t)protocol << 56);
}

static void put_frame(struct capture *capture, const struct capture *frame)
{
    uint32_t size = (uint32_t)frame->size, kept = size - capture->cut, padded = (kept + 3) & ~3U;
    if (capture->is_pcapng)
        PUT_WORDS(capture, 6, 32 + padded, 0);
    PUT_WORDS(capture, 0, 0, kept, size);
    put(capture, frame->bytes, capture->is_pcapng ? padded : kept);
    if (capture->is_pcapng)
        PUT_WORDS(capture, 32 + padded);
}

static void put_packet(struct link *link, enum speaker speaker, uint8_t flags, const char *text)
{
    struct capture frame = {0}, *capture = link->capture;
    size_t size = strlen(text) + (link->is_tcp ? 20 : 8);
    put_link_header(&frame, capture);
    put_ip_header(&frame, capture->is_ipv6, speaker, link->is_tcp ? IPPROTO_TCP : IPPROTO_UDP,
                  size);
    put_number(&frame, 2, link->ports[speaker]);
    put_number(&frame, 2, link->ports[!speaker]);
    put_number(&frame, 4, link->is_tcp ? link->next[speaker] : size << 16);
    if (link->is_tcp) {
        put_number(&frame, 6, 0x5000U | flags);
        put_number(&frame, 6, 0);
    }
    put(&frame, text, strlen(text));
    if (capture->link_type == DLT_EN10MB && frame.size < MIN_ETHERNET_BYTES)
        frame.size = MIN_ETHERNET_BYTES;
    put_frame(capture, &frame);
    link->next[speaker] += (uint32_t)strlen(text) + !!(flags & TH_SYN);
}

struct link tcp_open(struct capture *capture, uint16_t client, uint16_t server)
{
    struct link link = {capture, true, {client, server}, {UINT32_MAX - 3, 1000}};
    put_packet(&link, CLIENT, TH_SYN, "");
    put_packet(&link, SERVER, TH_SYN | TH_ACK, "");
    return link;
}

struct link udp_open(struct capture *capture, uint16_t client, uint16_t server)
{
    return (struct link){capture, false, {client, server}, {0}};
}

void say(struct link *link, enum speaker speaker, const char *text)
{
    put_packet(link, speaker, TH_ACK, text);
}
