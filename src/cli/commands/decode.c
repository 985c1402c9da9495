// truzz-pt decode: the edges in a saved trace, ours or another tool's.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/tally.h"
#include "pt/capture/run_trace.h"
#include "pt/image_option.h"
#include "pt/trace_file.h"

// Bytes. A raw trace is held in memory; this is also the most that a trace file may hold.
#define RAW_TRACE_LIMIT ((size_t)1 << 31)

static bool load_own(const char *path, struct trace_file *file, struct code_images *images,
                     struct error *error)
{
    if (!trace_file_read(file, path, error) || !trace_file_load_images(file, images, error))
        return false;
    if (file->origin == TRACE_FROM_SOFTWARE)
        log_note(&(struct log){0}, "the packets in %s were written by software, not by a CPU",
                 path);
    return true;
}

static bool load_foreign(const struct options *options, struct trace_file *file,
                         struct code_images *images, struct error *error)
{
    for (size_t i = 0; i < options->elf_images.count; i++)
        if (!image_option_elf(images, options->elf_images.items[i], error))
            return false;
    for (size_t i = 0; i < options->raw_images.count; i++)
        if (!image_option_raw(images, options->raw_images.items[i], error))
            return false;
    if (!file_read(options->raw_trace, RAW_TRACE_LIMIT, &file->contents, &file->packet_size, error))
        return false;
    file->packets = file->contents;
    return true;
}

// `names` holds each image's printable name, and `address` lies in one of them.
static struct tally_place place_of(const struct code_images *images, char *const *names,
                                   uint64_t address)
{
    const struct code_image *image = code_images_find(images, address);
    size_t index = 0;
    while (images->items[index] != image)
        index++;
    return (struct tally_place){image->raw ? "" : names[index], address - image->bias};
}

static void print_edges(const struct decoder *decoder, struct edge_set edges,
                        const struct code_images *images)
{
    char **names = allocate(images->count, sizeof *names);
    for (size_t i = 0; i < images->count; i++) {
        char *resolved = realpath(images->items[i]->path, NULL);
        names[i] = text_printable(basename(resolved ? resolved : images->items[i]->path));
        free(resolved);
    }
    struct tally_line *lines = allocate(edges.count, sizeof *lines);
    for (uint32_t i = 0; i < edges.count; i++) {
        struct tally_branch branch = decoder_edge(decoder, edges.hits[i].id);
        lines[i] = (struct tally_line){place_of(images, names, branch.from),
                                       place_of(images, names, branch.to), edges.hits[i].count};
    }
    tally_print_lines(lines, edges.count, stdout);

    free(lines);
    for (size_t i = 0; i < images->count; i++)
        free(names[i]);
    free(names);
}

// Gaps are common in real traces, and what lies between them is sound. Errors are not.
static bool check_flaws(const struct decoded_trace *decoded, unsigned capture_flaws,
                        struct error *error)
{
    const struct decode_status *status = &decoded->status;
    const struct log log = {0};
    if (capture_flaws)
        log_note(&log, "the edges are incomplete: %s", trace_flaw_text(capture_flaws));
    for (unsigned rest = status->flaws; rest; rest &= rest - 1)
        log_note(&log, "the edges are incomplete: %s", decode_flaw_text(rest & -rest));

    if (status->errors)
        return fail(error,
                    "%" PRIu32 " %s could not be decoded, the first at offset 0x%" PRIx64
                    " of the packets (%s); check that all the traced code is given, at the "
                    "addresses where it ran",
                    status->errors, status->errors == 1 ? "stretch" : "stretches",
                    status->first_error_offset, status->first_error);
    if (!decoded->edges.count && (status->flaws || capture_flaws))
        return fail(error, "no edges could be found; check that this is a whole Intel PT trace");
    return true;
}

static bool decode(const struct options *options, int *ending, struct error *error)
{
    // There is nothing to tidy up, and the decoder does not watch the stop flag.
    *ending = 0;
    stop_at_once();

    struct trace_file file = {0};
    struct code_images images = {0};
    bool ok = options->raw_trace ? load_foreign(options, &file, &images, error)
                                 : load_own(options->operand, &file, &images, error);
    if (ok) {
        struct decoder *decoder =
            decoder_open(&images, (struct decoder_options){(enum decoder_kind)options->decoder,
                                                           .setup = file.setup});
        struct decoded_trace decoded = decoder_decode(decoder, file.packets, file.packet_size);
        print_edges(decoder, decoded.edges, &images);
        ok = check_flaws(&decoded, file.capture_flaws, error);
        decoder_close(decoder);
    }
    code_images_close(&images);
    trace_file_close(&file);
    return ok;
}

static bool check(const struct options *options, struct error *error)
{
    bool has_images = options->elf_images.count || options->raw_images.count;
    if (!options->operand == !options->raw_trace)
        return fail(error, "decode takes one trace: a file from `record`, or raw packets by --pt");
    if (options->operand && has_images)
        return fail(error, "a file from `record` names its own code; --elf and --raw go with --pt");
    if (options->raw_trace && !has_images)
        return fail(error, "raw packets need the code that ran: name it with --elf or --raw");
    return true;
}

const struct command decode_command = {
    .name = "decode",
    .synopsis = "TRACE | --pt TRACE IMAGE... [options]",
    .summary = "list the edges in an Intel PT trace",
    .description =
        "Prints the edges in a file from `record`, as `edges` does. With --pt, TRACE holds raw\n"
        "packets from any tool, and each IMAGE is an --elf or --raw option, as for ptxed.\n",
    .examples = "  truzz-pt decode true.trace\n"
                "  truzz-pt decode --pt aux.bin --elf /usr/bin/readelf:0x555555554000\n"
                "  truzz-pt decode --pt aux.bin --raw code.bin:0x400000 --decoder libipt\n",
    .groups = OPTIONS_TRACE_FILE | OPTIONS_DECODING,
    .check = check,
    .run = decode,
};
