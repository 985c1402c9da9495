#include "pt/cut.h"

#include <string.h>

#include "pt/packet.h"

// Bytes from the end within which we cut. A CPU writes a PSB every few thousand.
#define CUT_WINDOW ((size_t)64 << 10)

#define OPCODE_BITS 5

struct sync_point {
    uint8_t *psb, *end; // from the PSB to past its PSBEND
    uint8_t *fup;       // says where control is; NULL if outside the filters
    size_t fup_size;
};

// Fails unless the PSB+ is whole and the packet after it has come.
static bool read_sync_point(struct sync_point *point, const uint8_t *end)
{
    uint8_t *at = point->psb + PSB_SIZE;
    at += packet_skip_status(at, end) - at;
    struct packet packet = packet_read(at, end);
    point->fup = NULL;
    if (packet.kind == PACKET_FUP) {
        point->fup = at;
        point->fup_size = packet.size;
        at += packet_skip_status(at + packet.size, end) - at;
        packet = packet_read(at, end);
    }
    if (packet.kind != PACKET_PSBEND)
        return false;
    point->end = at + packet.size;

    // Erratum BDM70: a PSB+ just before a TIP.PGE may hold a FUP that means nothing.
    enum packet_kind next = packet_read(packet_skip_status(point->end, end), end).kind;
    if (next == PACKET_TIP_PGE)
        point->fup = NULL;
    return next != PACKET_UNKNOWN;
}

static bool find_sync_point(uint8_t *trace, size_t size, struct sync_point *point)
{
    const uint8_t *end = trace + size;
    const uint8_t *psb = trace + (size > CUT_WINDOW ? size - CUT_WINDOW : 0);
    while (psb < end && (psb = packet_find_psb(psb + 1, end))) {
        point->psb = trace + (psb - trace);
        if (read_sync_point(point, end))
            return true;
    }
    return false;
}

// Within the filters, the cut is made to look like an interrupt, which changes no edge. The first
// part ends in a FUP and a TIP.PGD, written over the PSB. The second has a TIP.PGE for the FUP.
static size_t interrupt_at(const struct sync_point *point)
{
    uint8_t fup[1 + sizeof(uint64_t)];
    size_t size = point->fup_size;
    memcpy(fup, point->fup, size);
    uint64_t address = packet_address(packet_read(fup, fup + size), 0);

    fup[0] = (uint8_t)(fup[0] >> OPCODE_BITS << OPCODE_BITS | OPCODE_TIP_PGE);
    memmove(point->fup, point->fup + size, (size_t)(point->end - point->fup) - size);
    memcpy(point->end - size, fup, size);

    point->psb[0] = ADDRESS_FULL << OPCODE_BITS | OPCODE_FUP;
    memcpy(point->psb + 1, &address, sizeof address);
    point->psb[1 + sizeof address] = ADDRESS_SUPPRESSED << OPCODE_BITS | OPCODE_TIP_PGD;
    return 1 + sizeof address + 1;
}

size_t trace_cut(uint8_t *trace, size_t size,
                 void (*decode)(void *context, const uint8_t *part, size_t size), void *context)
{
    struct sync_point point = {0};
    if (size == 0 || !find_sync_point(trace, size, &point))
        return size;
    size_t first = (size_t)(point.psb - trace);
    decode(context, trace, first + (point.fup ? interrupt_at(&point) : 0));

    memcpy(point.psb, PSB_BYTES, PSB_SIZE); // NOLINT(bugprone-not-null-terminated-result)
    memmove(trace, point.psb, size - first);
    return size - first;
}
