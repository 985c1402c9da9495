// The public face of pt/decoder.h, whose own types are free to change.
#include "truzz/pt.h"

#include <stdlib.h>

#include "base/memory.h"
#include "pt/decoder.h"

_Static_assert(TRUZZ_PT_MAX_FILTERS == TRACE_FILTER_LIMIT, "the filters are copied");
_Static_assert((int)TRUZZ_PT_OVERFLOW == DECODE_OVERFLOW &&
                   (int)TRUZZ_PT_MISMATCH == DECODE_ERROR &&
                   (int)TRUZZ_PT_NO_PSB == DECODE_NO_PSB &&
                   (int)TRUZZ_PT_TRUNCATED == DECODE_TRUNCATED,
               "flaws are passed on as they are");

struct truzz_pt {
    struct code_images images;
    struct decoder *decoder;
    struct truzz_pt_edge *edges;
    size_t capacity;
    struct error error;
};

struct truzz_pt *truzz_pt_open(const struct truzz_pt_setup *setup)
{
    struct trace_setup known = {0};
    if (setup) {
        if (setup->filter_count > TRUZZ_PT_MAX_FILTERS)
            return NULL;
        known.cpu = (struct trace_cpu){setup->cpu_family, setup->cpu_model, setup->cpu_stepping};
        known.filter_count = setup->filter_count;
        for (uint32_t i = 0; i < setup->filter_count; i++)
            known.filters[i] = (struct trace_filter){setup->filters[i][0], setup->filters[i][1]};
    }
    struct truzz_pt *decoder = allocate(1, sizeof *decoder);
    decoder->decoder = decoder_open(&decoder->images, (struct decoder_options){.setup = known});
    return decoder;
}

void truzz_pt_close(struct truzz_pt *decoder)
{
    if (!decoder)
        return;
    decoder_close(decoder->decoder);
    code_images_close(&decoder->images);
    free(decoder->edges);
    free(decoder);
}

bool truzz_pt_add_elf(struct truzz_pt *decoder, const char *path, uint64_t bias)
{
    return code_images_add_elf(&decoder->images, path, bias, true, &decoder->error);
}

bool truzz_pt_add_raw(struct truzz_pt *decoder, const char *path, uint64_t offset, uint64_t size,
                      uint64_t address)
{
    return code_images_add_raw(&decoder->images, path, offset, size, address, true,
                               &decoder->error);
}

const char *truzz_pt_error(const struct truzz_pt *decoder)
{
    return decoder->error.message;
}

struct truzz_pt_trace truzz_pt_decode(struct truzz_pt *decoder, const void *packets, size_t size)
{
    struct decoded_trace decoded = decoder_decode(decoder->decoder, packets, size);
    RESERVE(decoder->edges, decoder->capacity, decoded.edges.count);
    for (uint32_t i = 0; i < decoded.edges.count; i++) {
        struct edge_hit hit = decoded.edges.hits[i];
        struct tally_branch branch = decoder_edge(decoder->decoder, hit.id);
        decoder->edges[i] = (struct truzz_pt_edge){branch.from, branch.to, hit.id, hit.count};
    }
    return (struct truzz_pt_trace){decoder->edges, decoded.edges.count, decoded.status.flaws};
}
