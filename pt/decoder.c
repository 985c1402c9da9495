#include "pt/decoder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "pt/fast.h"
#include "pt/packet.h"
#include "pt/reference.h"

struct decoder {
    struct edge_tally tally;
    struct reference *reference;
    struct fast *fast; // or NULL
    uint32_t check_period;
    uint64_t fast_traces;
    struct decoder_counters counters;
};

struct decoder *decoder_open(const struct code_images *images, struct decoder_options options)
{
    struct decoder *decoder = allocate(1, sizeof *decoder);
    decoder->check_period = options.check_period;
    decoder->reference = reference_open(images, &options.setup);
    if (options.kind == DECODER_FAST) {
        uint32_t limit = options.step_limit;
        if (!limit || limit > FAST_STEP_LIMIT)
            limit = FAST_STEP_LIMIT;
        decoder->fast = fast_open(images, &options.setup, limit, &decoder->tally);
    }
    return decoder;
}

void decoder_close(struct decoder *decoder)
{
    if (decoder->fast)
        fast_close(decoder->fast);
    reference_close(decoder->reference);
    edge_tally_close(&decoder->tally);
    free(decoder);
}

// Whether the hits that `tally` holds now are those of `edges`.
static bool same_hits(const struct edge_tally *tally, struct edge_set edges)
{
    for (uint32_t i = 0; i < edges.count; i++) {
        uint64_t count = tally->counts[edges.hits[i].id];
        if (edges.hits[i].count != (count < UINT32_MAX ? count : UINT32_MAX))
            return false;
    }
    return tally->touched_count == edges.count;
}

static struct decoded_trace decode_from_psb(struct decoder *decoder, const uint8_t *trace,
                                            size_t size)
{
    struct decoded_trace fast = {0};
    bool checking = false;
    if (decoder->fast) {
        bool understood = fast_decode(decoder->fast, trace, size, &fast.status);
        fast.edges = edge_tally_take(&decoder->tally);
        checking = understood && decoder->check_period &&
                   decoder->fast_traces++ % decoder->check_period == 0;
        if (understood && !checking)
            return fast;
        decoder->counters.handed_over += !understood;
    }

    struct decode_status status =
        reference_decode(decoder->reference, trace, size, &decoder->tally);
    if (checking) {
        decoder->counters.checked++;
        decoder->counters.disagreements +=
            status.flaws != fast.status.flaws || !same_hits(&decoder->tally, fast.edges);
    }
    return (struct decoded_trace){edge_tally_take(&decoder->tally), status};
}

struct decoded_trace decoder_decode(struct decoder *decoder, const uint8_t *trace, size_t size)
{
    struct decoded_trace result = {0};
    const uint8_t *psb = size ? packet_find_psb(trace, trace + size) : NULL;
    if (psb) {
        size_t skipped = (size_t)(psb - trace);
        result = decode_from_psb(decoder, psb, size - skipped);
        if (result.status.errors)
            result.status.first_error_offset += skipped;
    }
    if (!psb || packet_skip_status(trace, psb) != psb)
        result.status.flaws |= DECODE_NO_PSB;

    decoder->counters.traces++;
    decoder->counters.bytes += size;
    decoder->counters.flawed += result.status.flaws != 0;
    return result;
}

struct tally_branch decoder_edge(const struct decoder *decoder, uint32_t id)
{
    return decoder->tally.edges[id];
}

struct decoder_counters decoder_counters(const struct decoder *decoder)
{
    return decoder->counters;
}
