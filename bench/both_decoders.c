// What each decoder makes of raw packets, given a CPU and an address filter.
//
//   bench_both_decoders PACKETS FAMILY MODEL FILTER-START FILTER-END RAW-IMAGE...
//
// Prints a line of JSON for the fast decoder, and one for libipt. A family or an end of 0 is none.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "pt/decoder.h"
#include "pt/image_option.h"

static void print_result(const struct code_images *images, struct decoder_options options,
                         const uint8_t *packets, size_t size)
{
    struct decoder *decoder = decoder_open(images, options);
    struct decoded_trace decoded = decoder_decode(decoder, packets, size);
    printf("{\"errors\": %u, \"flaws\": %u, \"handed_over\": %" PRIu64 ", \"edges\": [",
           decoded.status.errors, decoded.status.flaws, decoder_counters(decoder).handed_over);
    for (uint32_t i = 0; i < decoded.edges.count; i++) {
        struct tally_branch edge = decoder_edge(decoder, decoded.edges.hits[i].id);
        printf("%s[%" PRIu64 ", %" PRIu64 ", %u]", i ? ", " : "", edge.from, edge.to,
               decoded.edges.hits[i].count);
    }
    puts("]}");
    decoder_close(decoder);
}

int main(int argc, char **argv)
{
    if (argc < 7) {
        fputs("usage: bench_both_decoders PACKETS FAMILY MODEL START END RAW-IMAGE...\n", stderr);
        return 2;
    }
    struct trace_setup setup = {
        .cpu = {(uint16_t)strtoul(argv[2], NULL, 0), .model = (uint8_t)strtoul(argv[3], NULL, 0)},
        .filters = {{strtoull(argv[4], NULL, 0), strtoull(argv[5], NULL, 0)}},
    };
    setup.filter_count = setup.filters[0].end != 0;

    struct code_images images = {0};
    struct error error;
    uint8_t *packets = NULL;
    size_t size;
    bool ok = file_read(argv[1], UINT32_MAX, &packets, &size, &error);
    for (int i = 6; ok && i < argc; i++)
        ok = image_option_raw(&images, argv[i], &error);
    for (enum decoder_kind kind = DECODER_FAST; ok && kind <= DECODER_LIBIPT; kind++)
        print_result(&images, (struct decoder_options){kind, .setup = setup}, packets, size);
    if (!ok)
        log_note(&(struct log){0}, "%s", error.message);
    free(packets);
    code_images_close(&images);
    return !ok;
}
