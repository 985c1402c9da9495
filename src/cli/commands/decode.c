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
#include "pt/perf/edges.h"
#include "pt/perf/file.h"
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

// Edges on their way to stdout.
struct listing {
    struct tally_line *lines;
    size_t count, capacity;
    char **names; // printable; the lines point at them
    size_t name_count, name_capacity;
};

// `names` holds each image's name, and `address` lies in one of them.
static struct tally_place place_of(const struct code_images *images, char *const *names,
                                   uint64_t address)
{
    const struct code_image *image = code_images_find(images, address);
    size_t index = 0;
    while (images->items[index] != image)
        index++;
    return (struct tally_place){image->raw ? "" : names[index], address - image->bias};
}

// Without `names`, an image has that of its file.
static void list_edges(void *context, const struct decoder *decoder, struct edge_set edges,
                       const struct code_images *images, const char *const *names)
{
    struct listing *listing = context;
    char **printable = allocate(images->count, sizeof *printable);
    for (size_t i = 0; i < images->count; i++) {
        const char *path = images->items[i]->path;
        char *resolved = names ? NULL : realpath(path, NULL);
        printable[i] = text_printable(names ? names[i] : basename(resolved ? resolved : path));
        free(resolved);
        RESERVE(listing->names, listing->name_capacity, listing->name_count + 1);
        listing->names[listing->name_count++] = printable[i];
    }
    RESERVE(listing->lines, listing->capacity, listing->count + edges.count);
    for (uint32_t i = 0; i < edges.count; i++) {
        struct tally_branch branch = decoder_edge(decoder, edges.hits[i].id);
        listing->lines[listing->count++] =
            (struct tally_line){place_of(images, printable, branch.from),
                                place_of(images, printable, branch.to), edges.hits[i].count};
    }
    free(printable);
}

static void print_and_close(struct listing *listing)
{
    if (listing->count)
        tally_print_lines(listing->lines, listing->count, stdout);
    for (size_t i = 0; i < listing->name_count; i++)
        free(listing->names[i]);
    free(listing->names);
    free(listing->lines);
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

static bool decode_perf(const struct options *options, struct error *error)
{
    struct listing listing = {0};
    const char *home = getenv("HOME");
    char *cache = home ? format_string("%s/.debug", home) : NULL;
    struct perf_request request = {(enum decoder_kind)options->decoder,
                                   {options->modules.items, options->skipped_modules.items},
                                   cache,
                                   list_edges,
                                   &listing};
    struct perf_result result;
    bool ok = perf_edges(options->operand, &request, &result, error);
    ok = ok && (listing.count || fail(error, "no edges could be found in the modules that count; "
                                             "name others with --module"));
    print_and_close(&listing);
    free(cache);

    const struct log log = {0};
    if (result.overflowed)
        log_note(&log, "the edges are incomplete: %s", decode_flaw_text(DECODE_OVERFLOW));
    if (result.lost)
        log_note(&log, "the edges are incomplete: perf lost a part of the trace; give it larger "
                       "buffers, as with `-m 4M,64M`");
    return ok;
}

static bool decode_one(const struct options *options, struct error *error)
{
    struct trace_file file = {0};
    struct code_images images = {0};
    bool ok = options->raw_trace ? load_foreign(options, &file, &images, error)
                                 : load_own(options->operand, &file, &images, error);
    if (ok) {
        struct decoder *decoder =
            decoder_open(&images, (struct decoder_options){(enum decoder_kind)options->decoder,
                                                           .setup = file.setup});
        struct decoded_trace decoded = decoder_decode(decoder, file.packets, file.packet_size);
        struct listing listing = {0};
        list_edges(&listing, decoder, decoded.edges, &images, NULL);
        print_and_close(&listing);
        ok = check_flaws(&decoded, file.capture_flaws, error);
        decoder_close(decoder);
    }
    code_images_close(&images);
    trace_file_close(&file);
    return ok;
}

static bool is_from_perf(const struct options *options)
{
    return options->operand && perf_file_is_at(options->operand);
}

static bool decode(const struct options *options, int *ending, struct error *error)
{
    // There is nothing to tidy up, and the decoder does not watch the stop flag.
    *ending = 0;
    stop_at_once();
    return is_from_perf(options) ? decode_perf(options, error) : decode_one(options, error);
}

static bool check(const struct options *options, struct error *error)
{
    bool has_images = options->elf_images.count || options->raw_images.count;
    if (!options->operand == !options->raw_trace)
        return fail(error, "decode takes one trace: a file from `record` or `perf record`, or raw "
                           "packets by --pt");
    if (options->operand && has_images)
        return fail(
            error, "a file from `record` or perf names its own code; --elf and --raw go with --pt");
    if (options->raw_trace && !has_images)
        return fail(error, "raw packets need the code that ran: name it with --elf or --raw");
    if (options->raw_trace && perf_file_is_at(options->raw_trace))
        return fail(error, "%s is from perf, and names its own code; give it without --pt",
                    options->raw_trace);
    if ((options->modules.count || options->skipped_modules.count) && !is_from_perf(options))
        return fail(error, "--module and --skip-module go with a file from `perf record`");
    return true;
}

const struct command decode_command = {
    .name = "decode",
    .synopsis = "TRACE | --pt TRACE IMAGE... [options]",
    .summary = "list the edges in an Intel PT trace",
    .description = "Prints the edges in a file from `record` or from `perf record -e intel_pt//u`, "
                   "as `edges`\n"
                   "does. With --pt, TRACE holds raw packets from any tool, and each IMAGE is an "
                   "--elf or --raw\n"
                   "option, as for ptxed.\n",
    .examples = "  truzz-pt decode true.trace\n"
                "  truzz-pt decode perf.data\n"
                "  truzz-pt decode --pt aux.bin --elf /usr/bin/readelf:0x555555554000\n"
                "  truzz-pt decode --pt aux.bin --raw code.bin:0x400000 --decoder libipt\n",
    .groups = OPTIONS_TRACE_FILE | OPTIONS_DECODING,
    .check = check,
    .run = decode,
};
