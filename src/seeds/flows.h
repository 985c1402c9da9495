// Sorts packets into TCP connections and UDP flows, and makes a session of one side of each.
#pragma once

#include "base/map.h"
#include "seeds/packet.h"
#include "seeds/session_writer.h"

// One direction of a connection. Offsets count from `origin`, and may be negative without a SYN.
struct tcp_stream {
    bool has_origin, has_syn;
    uint32_t origin; // a sequence number
    int64_t end;     // the furthest offset that was sent
};

struct captured_flow {
    bool is_tcp;
    struct packet_end server;
    uint64_t bytes; // of payload, both ways
    bool has_cut_datagram;
    struct tcp_stream ours, theirs;
    uint32_t replies;     // segments in which the other side has said something new
    struct piece *pieces; // what our side sent
    size_t count, capacity;
};

// A zeroed struct with the first two set has no flows.
struct flows {
    bool plays_client;
    uint16_t likely_port;        // the server's, where a flow does not show which side that is
    struct captured_flow *items; // in the order of their first packets
    size_t count, capacity;
    struct map latest; // by both ends
};

void flows_add(struct flows *flows, const struct captured_packet *packet);
void flows_close(struct flows *flows);

// Writes our side's messages. False if the capture lacks some: a stream then ends at the gap.
bool flow_write(struct captured_flow *flow, struct session_writer *session);
