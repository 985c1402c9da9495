// What pt-soft does with runs that it cannot follow, and the commands `record` and `decode`.
// test_guests.c holds its edges against the translator's.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "command.h"

WORKSPACE_SUITE(pt_soft);
WORKSPACE_SUITE(record);
WORKSPACE_SUITE(decode);

#define SOFT "--trace=pt-soft"

static const char *const decoders[] = {"--decoder=fast", "--decoder=libipt"};

// Closes the result.
static void expect_lost(struct result result, const char *words)
{
    cr_expect_eq(result.out.size, 0, "an incomplete trace gave edges");
    expect_ending(result, 1, words);
}

Test(pt_soft, an_overflow_loses_the_run)
{
    write_text("input", "hot");
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        expect_lost(TRUZZ("edges", SOFT, decoders[i], "--soft-overflows=1000", "-i", "input", "--",
                          GUEST("hot_loop"), "@@"),
                    "dropped packets");
}

Test(pt_soft, threads_and_children_lose_the_run)
{
    const char *const guests[] = {GUEST("threads"), GUEST("forks"), GUEST("vforks")};
    write_text("input", "abcdefg");
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        expect_lost(TRUZZ("edges", SOFT, "-i", "input", "--", guests[i], "@@"),
                    "threads or child processes");
}

// The hits differ from run to run, but any misplaced packet would lose the run.
Test(pt_soft, follows_timer_signals)
{
    write_text("input", "abcdefg");
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        expect_success(
            TRUZZ("edges", SOFT, decoders[i], "-i", "input", "--", GUEST("timers"), "@@"));
}

Test(pt_soft, a_hang_is_a_hang)
{
    write_text("input", "Hang");
    expect_ending(TRUZZ("edges", SOFT, "-t", "200", "-i", "input", "--", GUEST("planted_hang")), 0,
                  "hangs the target");
}

#define FUZZ_READELF(...)                                                                          \
    TRUZZ("-o", "out", "-s", "1", "-E", "10000", __VA_ARGS__, "--", READELF, "-a", "@@")

Test(pt_soft, a_campaign_on_readelf)
{
    require_program(READELF);
    expect_ending(FUZZ_READELF(SOFT, "--soft-interrupts=500"), 0, "--trace pt-soft");
    cr_expect_gt(campaign_statistic("corpus_found"), 10);
    cr_expect_gt(campaign_statistic("edges_found"), 500);
    cr_expect_geq(campaign_statistic("stability"), 99);
}

Test(pt_soft, a_campaign_goes_on_past_overflows)
{
    require_program(READELF);
    expect_ending(FUZZ_READELF(SOFT, "--soft-overflows=500000"), 0, "dropped packets");
    cr_expect_gt(campaign_statistic("corpus_found"), 10);
    cr_expect_geq(campaign_statistic("stability"), 99, "a partial trace was taken for a path");
}

// At this rate about one run in six overflows.
#define UNLUCKY SOFT, "--soft-overflows=200", "-i", "input"

Test(pt_soft, a_run_that_is_lost_by_chance_is_tried_again)
{
    const char *const commands[] = {"edges", "bytes"};
    write_text("input", "abcdefghijklmnop");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct result whole = TRUZZ(commands[i], SOFT, "-i", "input", "--", GUEST("basic_pie"));
        struct result retried = TRUZZ(commands[i], UNLUCKY, "--", GUEST("basic_pie"));
        expect_status(&retried, 0);
        cr_expect(whole.out.size > 0 && same_contents(retried.out, whole.out), "%s", commands[i]);
        result_close(&whole);
        result_close(&retried);
    }
}

Test(pt_soft, an_overflow_does_not_cost_a_seed)
{
    write_text("input", "abcdefghijklmnop");
    expect_success(TRUZZ(UNLUCKY, "-o", "out", "-s", "1", "-E", "1", "--", GUEST("basic_pie")));
    cr_expect_eq(campaign_statistic("corpus_count"), 1);
    cr_expect_gt(campaign_statistic("total_lost"), 0);
}

static void expect_decoded_like_edges(const char *program, const char *option, const char *input)
{
    struct result edges = TRUZZ("edges", "--trace=translate", "-i", input, "--", program, option);
    cr_assert(edges.status == 0 && edges.out.size > 0, "%s", edges.err.bytes);
    expect_ending(TRUZZ("record", SOFT, "-i", input, "-o", "trace", "--", program, option), 0,
                  "written by software");
    for (size_t i = 0; i < COUNT_OF(decoders); i++) {
        struct result decoded = TRUZZ("decode", "trace", decoders[i]);
        cr_expect(same_contents(decoded.out, edges.out), "%s %s", program, decoders[i]);
        expect_ending(decoded, 0, "written by software");
    }
    result_close(&edges);
}

Test(record, then_decode_equals_edges)
{
    write_text("input", "reload");
    expect_decoded_like_edges(GUEST("uses_library"), "@@", "input");
    expect_decoded_like_edges(GUEST("uses_plugin"), "@@", "input");
    write_text("input", "null");
    expect_decoded_like_edges(GUEST("endings"), "@@", "input");
}

Test(record, then_decode_equals_edges_on_nm)
{
    require_program("/usr/bin/nm");
    expect_decoded_like_edges("/usr/bin/nm", "@@", SMALL_OBJECT);
}

Test(record, saves_an_incomplete_trace_as_such)
{
    write_text("input", "hot");
    expect_ending(TRUZZ("record", SOFT, "--soft-overflows=1000", "-i", "input", "-o", "trace", "--",
                        GUEST("hot_loop"), "@@"),
                  1, "incomplete");
    expect_ending(TRUZZ("decode", "trace"), 0, "incomplete: the CPU dropped packets");
}

Test(record, spares_its_input)
{
    write_text("input", "abc");
    expect_ending(TRUZZ("record", "-i", "input", "-o", "./input", "--", GUEST("basic_pie")), 1,
                  "overwrite");
    cr_expect(file_holds("input", "abc"));
}

Test(decode, names_mistakes_on_the_command_line)
{
    expect_ending(TRUZZ("record", "-i", "input", "--", "true"), 2, "-o");
    expect_ending(TRUZZ("record", "-i", "a", "-o", "b", "--trace=translate", "true"), 2, "pt-soft");
    expect_ending(TRUZZ("edges", "-i", "a", "--soft-long-tnt", "true"), 2, "--trace pt-soft");
    expect_ending(TRUZZ("decode"), 2, "one trace");
    expect_ending(TRUZZ("decode", "a", "b"), 2, "one trace");
    expect_ending(TRUZZ("decode", "a", "--elf", "b"), 2, "go with --pt");
    expect_ending(TRUZZ("decode", "--pt", "a"), 2, "--elf or --raw");
}

static void record_a_copy(void)
{
    copy_file(GUEST("basic_fixed"), "program");
    write_text("input", "abcdefg");
    expect_success(TRUZZ("record", SOFT, "-i", "input", "-o", "trace", "--", "./program", "@@"));
}

Test(decode, names_a_changed_or_missing_module)
{
    record_a_copy();
    copy_file(GUEST("basic_pie"), "program");
    expect_lost(TRUZZ("decode", "trace"), "program has changed");
    cr_assert_eq(unlink("program"), 0);
    expect_lost(TRUZZ("decode", "trace"), "put it back");
}

Test(decode, refuses_a_damaged_file)
{
    record_a_copy();
    struct contents trace = read_contents("trace");
    write_bytes("short", trace.bytes, trace.size - 20);
    trace.bytes[trace.size - 20] ^= 1;
    write_bytes("flipped", trace.bytes, trace.size);
    expect_lost(TRUZZ("decode", "short"), "damaged");
    expect_lost(TRUZZ("decode", "flipped"), "damaged");
    expect_lost(TRUZZ("decode", "input"), "--pt");
    free(trace.bytes);
}

// tests/pt/perf has the reader's own tests.
Test(decode, knows_a_file_from_perf)
{
    write_text("perf.data", "PERFILE2h");
    expect_lost(TRUZZ("decode", "perf.data", "--module", "a"), "perf.data is damaged or cut short");
    expect_ending(TRUZZ("decode", "--pt", "perf.data", "--elf", "a"), 2, "without --pt");
    expect_ending(TRUZZ("decode", "other", "--module", "a"), 2, "from `perf record`");
}

Test(decode, takes_raw_packets_with_an_elf_file)
{
    record_a_copy();
    struct contents trace = read_contents("trace");
    char *packets = memmem(trace.bytes, trace.size, "\x02\x82\x02\x82", 4);
    cr_assert_not_null(packets);
    size_t size = (size_t)(trace.bytes + trace.size - packets) - sizeof(uint64_t); // the checksum
    write_bytes("packets", packets, size);

    struct result own = TRUZZ("decode", "trace");
    struct result raw = TRUZZ("decode", "--pt", "packets", "--elf", "program");
    cr_expect(own.out.size > 0 && same_contents(raw.out, own.out));
    result_close(&own);
    expect_success(raw);
    expect_lost(TRUZZ("decode", "--pt", "packets", "--elf", "program:0x9000000"), "addresses");

    struct random random = {1};
    for (size_t i = 0; i < size; i++)
        packets[i] = (char)random_next(&random);
    write_bytes("packets", packets, size);
    expect_lost(TRUZZ("decode", "--pt", "packets", "--elf", "program"), "no edges");
    free(trace.bytes);
}

// A set of another project's: trace.pt, image.bin, image.map and edges.txt.

enum {
    MAX_PIECES = 100
};

struct image_map {
    struct {
        uint64_t address, offset, size;
    } pieces[MAX_PIECES];
    size_t count;
};

static struct image_map read_image_map(void)
{
    struct image_map map = {0};
    struct contents text = read_contents("set/image.map");
    for (char *at = text.bytes; *at; at++, map.count++) {
        cr_assert_lt(map.count, MAX_PIECES);
        map.pieces[map.count].address = strtoull(at, &at, 16);
        map.pieces[map.count].offset = strtoull(at, &at, 16);
        map.pieces[map.count].size = strtoull(at, &at, 16);
    }
    free(text.bytes);
    return map;
}

static struct contents edges_within(const struct image_map *map)
{
    struct contents all = read_contents("set/edges.txt"), kept = {0};
    FILE *out = open_memstream(&kept.bytes, &kept.size);
    for (char *at = all.bytes; *at; at++) {
        uint64_t from = strtoull(at, &at, 16), to = strtoull(at, &at, 16);
        uint64_t hits = strtoull(at, &at, 10);
        for (size_t i = 0; i < map->count; i++)
            if (to - map->pieces[i].address < map->pieces[i].size)
                fprintf(out, "0x%" PRIx64 " 0x%" PRIx64 " %" PRIu64 "\n", from, to, hits);
    }
    fclose(out);
    free(all.bytes);
    return kept;
}

static void expect_reference_edges(const char *folder)
{
    cr_assert_eq(symlink(folder, "set"), 0);
    struct image_map map = read_image_map();
    struct contents expected = edges_within(&map);
    char options[MAX_PIECES][96];
    for (size_t d = 0; d < COUNT_OF(decoders); d++) {
        struct command command = {.words = {TRUZZ_PT, "decode", decoders[d], "--pt=set/trace.pt"}};
        for (size_t i = 0; i < map.count; i++) {
            snprintf(options[i], sizeof options[i],
                     "--raw=set/image.bin:%" PRIu64 "-%" PRIu64 ":0x%" PRIx64, map.pieces[i].offset,
                     map.pieces[i].offset + map.pieces[i].size, map.pieces[i].address);
            command_add(&command, options[i]);
        }
        struct result result = command_run(&command);
        cr_expect(same_contents(result.out, expected), "%s %s", folder, decoders[d]);
        expect_success(result);
    }
    free(expected.bytes);
    cr_assert_eq(unlink("set"), 0);
}

Test(decode, hardware_traces_give_their_reference_edges)
{
    glob_t sets = find_files(HARDWARE_TRACES "/*/");
    if (!sets.gl_pathc)
        cr_skip_test("there are no hardware-recorded traces in " HARDWARE_TRACES);
    for (size_t i = 0; i < sets.gl_pathc; i++)
        expect_reference_edges(sets.gl_pathv[i]);
    globfree(&sets);
}
