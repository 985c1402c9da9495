#include "pt/decoder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "pt/fast.h"
#include "pt/packet.h"
#include "pt/reference.h"

// Bytes. libipt would stall a campaign for seconds over the trace of a long run.
#define LARGEST_SAMPLE ((size_t)1 << 20)

struct decoder {
    struct edge_tally tally;
    struct reference *reference;
    const struct code_images *images;
    struct decoder_options options;
    struct fast *fast[2]; // by whether it follows calls; NULL until a trace needs it
    uint64_t fast_traces;
    struct decoder_counters counters;
};

struct decoder *decoder_open(const struct code_images *images, struct decoder_options options)
{
    struct decoder *decoder = allocate(1, sizeof *decoder);
    if (!options.step_limit || options.step_limit > FAST_STEP_LIMIT)
        options.step_limit = FAST_STEP_LIMIT;
    decoder->images = images;
    decoder->options = options;
    decoder->reference = reference_open(images, &options.setup);
    return decoder;
}

void decoder_close(struct decoder *decoder)
{
    for (size_t i = 0; i < COUNT_OF(decoder->fast); i++)
        if (decoder->fast[i])
            fast_close(decoder->fast[i]);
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

static enum fast_verdict try_fast(struct decoder *decoder, bool follows_calls, const uint8_t *trace,
                                  size_t size, struct decoded_trace *result)
{
    struct fast **fast = &decoder->fast[follows_calls];
    if (!*fast)
        *fast = fast_open(decoder->images, &decoder->options.setup, decoder->options.step_limit,
                          follows_calls, &decoder->tally);
    enum fast_verdict verdict = fast_decode(*fast, trace, size, &result->status);
    result->edges = edge_tally_take(&decoder->tally);
    return verdict;
}

static struct decoded_trace decode_from_psb(struct decoder *decoder, const uint8_t *trace,
                                            size_t size)
{
    struct decoded_trace fast = {0};
    bool checking = false;
    if (decoder->options.kind == DECODER_FAST) {
        enum fast_verdict verdict = try_fast(decoder, false, trace, size, &fast);
        bool is_compressed = verdict == FAST_NEEDS_CALLS;
        if (is_compressed)
            verdict = try_fast(decoder, true, trace, size, &fast);
        bool understood = verdict == FAST_DECODED;
        // libipt is no judge of compressed returns: see call_stack.h.
        uint32_t period = is_compressed ? 0 : decoder->options.check_period;
        checking = understood && period && (period == 1 || size <= LARGEST_SAMPLE) &&
                   decoder->fast_traces++ % period == 0;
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
