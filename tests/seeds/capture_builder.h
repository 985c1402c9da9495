// Writes captures in memory, packet by packet.
#pragma once

#include <pcap/dlt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct capture {
    int link_type;
    bool is_pcapng, is_ipv6, has_vlan;
    uint32_t cut; // bytes to leave off each frame from now on
    uint8_t bytes[16384];
    size_t size;
};

enum speaker {
    CLIENT,
    SERVER,
};

// A connection, or a flow of datagrams.
struct link {
    struct capture *capture;
    bool is_tcp;
    uint16_t ports[2];
    uint32_t next[2]; // sequence numbers, which a test may change
};

void capture_open(struct capture *capture, int link_type);
void capture_open_pcapng(struct capture *capture, int link_type);

// With a handshake. The client's sequence numbers soon wrap around.
struct link tcp_open(struct capture *capture, uint16_t client, uint16_t server);
struct link udp_open(struct capture *capture, uint16_t client, uint16_t server);

void say(struct link *link, enum speaker speaker, const char *text);
