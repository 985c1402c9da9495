// How much faster the fast decoder is than libipt's block decoder.
//
//   bench_decoders TRACE_FILE...   traces of one program: warms on every other one, times the rest
//   bench_decoders FOLDER...       raw sets, or folders of them: each trace cold, then warm
//
// "libipt" is the reference decoder, which finds edges and counts their hits, as "fast" does.
// "bare" only asks libipt for blocks and events, and throws them away.
#include <glob.h>
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/log.h"
#include "base/memory.h"
#include "pt/decoder.h"
#include "pt/reference.h"
#include "pt/trace_file.h"
#include "tests/pt/raw_set.h"

// Each figure is the best of this many, each with a new decoder: the cores may be shared.
#define ROUNDS 7

struct trace {
    const uint8_t *bytes;
    size_t size;
};

struct workload {
    const struct code_images *images;
    struct trace_setup setup;
    const struct trace *warming, *timed;
    size_t warming_count, timed_count;
};

struct timing {
    double seconds;
    uint64_t digest; // of the edges and their hits
    uint64_t handed_over, flawed;
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint64_t digest_edges(struct decoder *decoder, const struct workload *work)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < work->timed_count; i++) {
        struct edge_set set =
            decoder_decode(decoder, work->timed[i].bytes, work->timed[i].size).edges;
        for (uint32_t k = 0; k < set.count; k++) {
            struct tally_branch edge = decoder_edge(decoder, set.hits[k].id);
            digest += (edge.from * 0x9e3779b97f4a7c15 ^ edge.to) * set.hits[k].count;
        }
    }
    return digest;
}

static struct timing time_decoder(const struct workload *work, enum decoder_kind kind)
{
    struct decoder *decoder =
        decoder_open(work->images, (struct decoder_options){.kind = kind, .setup = work->setup});
    for (size_t i = 0; i < work->warming_count; i++)
        decoder_decode(decoder, work->warming[i].bytes, work->warming[i].size);

    struct decoder_counters before = decoder_counters(decoder);
    struct timing timing = {0};
    double start = cpu_seconds();
    for (size_t i = 0; i < work->timed_count; i++)
        decoder_decode(decoder, work->timed[i].bytes, work->timed[i].size);
    timing.seconds = cpu_seconds() - start;
    timing.handed_over = decoder_counters(decoder).handed_over - before.handed_over;
    timing.flawed = decoder_counters(decoder).flawed - before.flawed;
    timing.digest = digest_edges(decoder, work);
    decoder_close(decoder);
    return timing;
}

static void drain_blocks(struct pt_config config, struct pt_image *image, struct trace trace)
{
    config.begin = (uint8_t *)trace.bytes;
    config.end = config.begin + trace.size;
    struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
    pt_blk_set_image(decoder, image);
    for (int status; (status = pt_blk_sync_forward(decoder)) >= 0;) {
        struct pt_block block;
        struct pt_event event;
        while (status >= 0)
            status = status & pts_event_pending ? pt_blk_event(decoder, &event, sizeof event)
                                                : pt_blk_next(decoder, &block, sizeof block);
    }
    pt_blk_free_decoder(decoder);
}

static double time_bare_libipt(const struct workload *work)
{
    struct pt_config config;
    reference_configure(&config, &work->setup);
    struct pt_image_section_cache *sections = pt_iscache_alloc(NULL);
    struct pt_image *image = pt_image_alloc(NULL);
    pt_iscache_set_limit(sections, UINT64_MAX);
    for (size_t i = 0; i < work->images->count; i++)
        reference_load_image(image, sections, work->images->items[i]);

    for (size_t i = 0; i < work->warming_count; i++)
        drain_blocks(config, image, work->warming[i]);
    double start = cpu_seconds();
    for (size_t i = 0; i < work->timed_count; i++)
        drain_blocks(config, image, work->timed[i]);
    double seconds = cpu_seconds() - start;
    pt_image_free(image);
    pt_iscache_free(sections);
    return seconds;
}

static struct timing quicker(struct timing a, struct timing b)
{
    return a.seconds < b.seconds ? a : b;
}

static bool compare(const char *name, const char *condition, const struct workload *work,
                    struct error *error)
{
    struct timing bare = {.seconds = 1e9}, libipt = bare, fast = bare;
    for (int round = 0; round < ROUNDS; round++) {
        bare = quicker(bare, (struct timing){.seconds = time_bare_libipt(work)});
        libipt = quicker(libipt, time_decoder(work, DECODER_LIBIPT));
        fast = quicker(fast, time_decoder(work, DECODER_FAST));
    }
    double megabytes = 0;
    for (size_t i = 0; i < work->timed_count; i++)
        megabytes += (double)work->timed[i].size / 1e6;
    printf("%-10s %-14s %3zu traces %7.3f MB | MB/s: bare %5.1f libipt %5.1f fast %6.1f | "
           "%5.1fx bare %5.1fx libipt | %lu flawed, %lu handed over\n",
           name, condition, work->timed_count, megabytes, megabytes / bare.seconds,
           megabytes / libipt.seconds, megabytes / fast.seconds, bare.seconds / fast.seconds,
           libipt.seconds / fast.seconds, fast.flawed, fast.handed_over);
    return fast.digest == libipt.digest || fail(error, "the decoders disagree on %s", name);
}

static bool bench_raw_set(const char *folder, struct error *error)
{
    struct raw_set set;
    bool ok = raw_set_open(&set, folder, error);
    struct trace trace = {set.trace, set.size};
    struct workload cold = {.images = &set.images, .timed = &trace, .timed_count = 1}, warm = cold;
    warm.warming = &trace;
    warm.warming_count = 1;
    ok = ok && compare(basename(folder), "cold", &cold, error) &&
         compare(basename(folder), "warm on itself", &warm, error);
    raw_set_close(&set);
    return ok;
}

static bool bench_folder(const char *folder, struct error *error)
{
    char *pattern = format_string("%s/{,*/}trace.pt", folder);
    glob_t found = {0};
    bool ok = glob(pattern, GLOB_BRACE, NULL, &found) == 0 ||
              fail(error, "%s holds no trace.pt; name a raw set or a folder of them", folder);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        *strrchr(found.gl_pathv[i], '/') = '\0';
        ok = bench_raw_set(found.gl_pathv[i], error);
    }
    globfree(&found);
    free(pattern);
    return ok;
}

static bool bench_files(char **paths, size_t count, struct error *error)
{
    struct trace_file *files = allocate(count, sizeof *files);
    struct trace *traces = allocate(count, sizeof *traces);
    struct code_images images = {0};
    size_t half = count / 2;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = trace_file_read(&files[i], paths[i], error) &&
             trace_file_load_images(&files[i], &images, error);
        traces[i % 2 ? i / 2 : half + i / 2] =
            (struct trace){files[i].packets, files[i].packet_size};
    }
    struct workload work = {&images, files[0].setup, traces, traces + half, half, count - half};
    ok = ok && compare(files[0].origin == TRACE_FROM_HARDWARE ? "hardware" : "software",
                       half ? "warm on others" : "cold", &work, error);

    code_images_close(&images);
    for (size_t i = 0; i < count; i++)
        trace_file_close(&files[i]);
    free(traces);
    free(files);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: bench_decoders TRACE_FILE... | FOLDER...\n", stderr);
        return 2;
    }
    struct error error;
    struct stat status;
    bool ok = true;
    if (stat(argv[1], &status) == 0 && S_ISDIR(status.st_mode)) {
        for (int i = 1; ok && i < argc; i++)
            ok = bench_folder(argv[i], &error);
    } else {
        ok = bench_files(argv + 1, (size_t)argc - 1, &error);
    }
    if (!ok)
        log_note(&(struct log){0}, "%s", error.message);
    return !ok;
}
