#include "seeds/flows.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/order.h"

// The payload of a packet.
struct piece {
    int64_t offset;   // in a stream
    uint32_t replies; // the flow's, when it was sent
    uint32_t size;
    uint8_t *bytes;
};

static bool goes_to_server(const struct captured_packet *packet, uint16_t likely_port)
{
    uint16_t from = packet->from.port, to = packet->to.port;
    if (packet->syn)
        return !packet->ack;
    if (from == likely_port || to == likely_port)
        return to == likely_port;
    return from >= IPPORT_RESERVED || to <= from;
}

static bool is_from_server(const struct captured_flow *flow, const struct captured_packet *packet)
{
    return flow->server.port == packet->from.port &&
           memcmp(flow->server.address, packet->from.address, sizeof flow->server.address) == 0;
}

static bool is_ours(const struct flows *flows, const struct captured_flow *flow,
                    const struct captured_packet *packet)
{
    return is_from_server(flow, packet) != flows->plays_client;
}

// A SYN that repeats no earlier one opens another connection between the same ports.
static bool reopens(const struct flows *flows, const struct captured_flow *flow,
                    const struct captured_packet *packet)
{
    const struct tcp_stream *stream = is_ours(flows, flow, packet) ? &flow->ours : &flow->theirs;
    return packet->syn && !packet->ack && stream->has_origin &&
           stream->origin != packet->sequence + 1;
}

static struct captured_flow *flow_of(struct flows *flows, const struct captured_packet *packet)
{
    uint64_t from = XXH3_64bits_withSeed(&packet->from, sizeof packet->from, packet->is_tcp);
    uint64_t to = XXH3_64bits_withSeed(&packet->to, sizeof packet->to, packet->is_tcp);
    uint32_t index = map_get(&flows->latest, MIN(from, to), MAX(from, to));
    if (index != MAP_ABSENT && !reopens(flows, &flows->items[index], packet))
        return &flows->items[index];

    map_put(&flows->latest, MIN(from, to), MAX(from, to), (uint32_t)flows->count);
    RESERVE(flows->items, flows->capacity, flows->count + 1);
    struct captured_flow *flow = &flows->items[flows->count++];
    flow->is_tcp = packet->is_tcp;
    flow->server = goes_to_server(packet, flows->likely_port) ? packet->to : packet->from;
    return flow;
}

static void keep(struct captured_flow *flow, const struct captured_packet *packet, int64_t offset)
{
    struct input payload = packet->payload;
    RESERVE(flow->pieces, flow->capacity, flow->count + 1);
    flow->pieces[flow->count++] =
        (struct piece){offset, flow->replies, payload.size, duplicate(payload.data, payload.size)};
}

static void add_segment(struct captured_flow *flow, const struct captured_packet *packet,
                        bool from_us)
{
    struct tcp_stream *stream = from_us ? &flow->ours : &flow->theirs;
    uint32_t sequence = packet->sequence + packet->syn;
    if (!stream->has_origin)
        *stream =
            (struct tcp_stream){.has_origin = true, .has_syn = packet->syn, .origin = sequence};
    int64_t offset = (int32_t)(sequence - stream->origin);
    int64_t end = offset + packet->payload.size + packet->missing;
    if (end == offset)
        return;
    if (from_us && !packet->missing)
        keep(flow, packet, offset);
    flow->replies += !from_us && end > stream->end;
    stream->end = MAX(stream->end, end);
}

void flows_add(struct flows *flows, const struct captured_packet *packet)
{
    struct captured_flow *flow = flow_of(flows, packet);
    bool from_us = is_ours(flows, flow, packet);
    flow->bytes += packet->payload.size + packet->missing;
    if (flow->is_tcp)
        add_segment(flow, packet, from_us);
    else if (from_us && packet->missing)
        flow->has_cut_datagram = true;
    else if (from_us)
        keep(flow, packet, 0);
}

void flows_close(struct flows *flows)
{
    for (struct captured_flow *flow = flows->items; flows->count--; flow++) {
        for (size_t i = 0; i < flow->count; i++)
            free(flow->pieces[i].bytes);
        free(flow->pieces);
    }
    free(flows->items);
    map_close(&flows->latest);
    *flows = (struct flows){0};
}

// A retransmission comes after the original.
static int by_offset(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->replies, b->replies);
}

static bool write_stream(struct captured_flow *flow, struct session_writer *session)
{
    if (flow->count == 0)
        return flow->ours.end == 0;
    qsort(flow->pieces, flow->count, sizeof *flow->pieces, by_offset);
    int64_t next = flow->ours.has_syn ? 0 : flow->pieces->offset;
    uint32_t replies = 0;
    for (size_t i = 0; i < flow->count && flow->pieces[i].offset <= next; i++) {
        const struct piece *piece = &flow->pieces[i];
        int64_t known = next - piece->offset;
        if (known >= piece->size)
            continue;
        if (piece->replies > replies && session->size > 0)
            session_end_message(session);
        replies = MAX(replies, piece->replies);
        session_write(session, piece->bytes + known, (size_t)(piece->size - known));
        next = piece->offset + piece->size;
    }
    if (session->size > 0)
        session_end_message(session);
    return next >= flow->ours.end;
}

bool flow_write(struct captured_flow *flow, struct session_writer *session)
{
    if (flow->is_tcp)
        return write_stream(flow, session);
    for (size_t i = 0; i < flow->count; i++) {
        session_write(session, flow->pieces[i].bytes, flow->pieces[i].size);
        session_end_message(session);
    }
    return !flow->has_cut_datagram;
}
