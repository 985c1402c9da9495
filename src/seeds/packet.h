// Finds the TCP segment or UDP datagram in a captured frame.
#pragma once

#include <stdbool.h>

#include "base/input.h"

struct packet_end {
    uint8_t address[16]; // IPv4 takes the first four
    uint16_t port;
};

struct captured_packet {
    struct packet_end from, to;
    bool is_tcp;
    bool syn, ack;        // TCP's flags
    uint32_t sequence;    // TCP's
    struct input payload; // within the frame
    uint32_t missing;     // bytes of the payload that are not in the frame
};

// `link_type` is one of libpcap's DLT_ values.
bool packet_knows_link(int link_type);

// False if the frame holds neither, or not the whole of its headers.
bool packet_decode(int link_type, struct input frame, struct captured_packet *packet);
