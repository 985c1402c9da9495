#include "pt/perf/edges.h"

#include <stdlib.h>

#include "base/order.h"
#include "pt/perf/streams.h"

// Streams that can share a decoder come together.
static int compare_streams(const void *left, const void *right)
{
    const struct perf_stream *a = left, *b = right;
    return a->program != b->program ? COMPARE(a->program, b->program)
                                    : COMPARE(a->count_from, b->count_from);
}

// Gives the first error's text, or NULL.
static const char *decode_streams(const struct perf_program *program, struct trace_setup setup,
                                  const struct perf_stream *streams, size_t count,
                                  const struct perf_request *request, struct perf_result *result)
{
    const char *first_error = NULL;
    struct decoder *decoder =
        decoder_open(&program->images, (struct decoder_options){request->decoder, .setup = setup});
    for (const struct perf_stream *stream = streams; stream < streams + count; stream++) {
        if (!stream->size)
            continue;
        struct decoded_trace decoded = decoder_decode(decoder, stream->packets, stream->size);
        request->take(request->context, decoder, decoded.edges, &program->images, program->names);
        unsigned flaws = decoded.status.flaws & ~(unsigned)DECODE_OVERFLOW;
        if (flaws && !first_error)
            first_error =
                decoded.status.errors ? decoded.status.first_error : decode_flaw_text(flaws);
    }
    result->streams += decoder_counters(decoder).traces;
    result->handed_over += decoder_counters(decoder).handed_over;
    decoder_close(decoder);
    return first_error;
}

static bool decode_programs(const struct perf_file *file, struct perf_programs *programs,
                            const struct perf_request *request, struct perf_result *result,
                            struct error *error)
{
    struct perf_streams streams;
    perf_streams_open(&streams, file, programs);
    *result = (struct perf_result){streams.overflowed, .lost = streams.lost};
    if (streams.count)
        qsort(streams.items, streams.count, sizeof *streams.items, compare_streams);

    // A gap leaves junk behind it.
    const char *first_error =
        streams.has_junk && !streams.overflowed && !streams.lost ? "its packets are damaged" : NULL;
    for (size_t start = 0, end = 0; start < streams.count; start = end) {
        const struct perf_stream *first = &streams.items[start];
        while (end < streams.count && compare_streams(first, &streams.items[end]) == 0)
            end++;
        struct trace_setup setup = {file->cpu, .count_from = first->count_from};
        const char *text = decode_streams(&programs->items[first->program], setup, first,
                                          end - start, request, result);
        first_error = first_error ? first_error : text;
    }
    perf_streams_close(&streams);

    if (first_error)
        return fail(error, "a part of the trace could not be decoded (%s): %s", first_error,
                    *programs->missing.message
                        ? programs->missing.message
                        : "check that its files have not changed; if several programs ran, record "
                          "with ASLR on and `-e intel_pt/noretcomp/u`, or with --per-thread");
    return result->streams ||
           fail(error,
                "the trace holds no branches; record without `branch=0`, and check any --filter");
}

bool perf_edges(const char *path, const struct perf_request *request, struct perf_result *result,
                struct error *error)
{
    *result = (struct perf_result){0};
    struct perf_file file;
    struct perf_programs programs;
    if (!perf_file_read(&file, path, error))
        return false;
    bool ok = perf_programs_open(&programs, &file, request->cache, request->modules, error);
    if (ok) {
        ok = decode_programs(&file, &programs, request, result, error);
        perf_programs_close(&programs);
    }
    perf_file_close(&file);
    return ok;
}
