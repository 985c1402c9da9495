// Edges from made-up perf.data files. scripts/test-pt-driver.sh has perf write real ones.
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "pt/perf/edges.h"
#include "pt/perf/file.h"
#include "pt/perf/layout.h"
#include "tests/pt/capture/support.h"
#include "tests/pt/perf/builder.h"

#define START "psb tsc cbr psbend mode "

// Two programs with the same entry point and DT_INIT, 100, and different branches.
static const char one[] = "\x74\x00"             // 100 jz 102
                          "\xe8\x03\x00\x00\x00" // 102 call 10a
                          "\x75\xf7"             // 107 jnz 100
                          "\xc3"                 // 109 ret
                          "\x0f\x05"             // 10a syscall
                          "\xc3";                // 10c ret
static const char two[] = "\x90"                 // 100 nop
                          "\x75\xfd"             // 101 jnz 100
                          "\x0f\x05";            // 103 syscall

static const uint8_t ids[2][20] = {"the id of the first", "and that of another"};
static char *root, *paths[2];

static void write_program(const char *name, const char *code, const uint8_t id[20])
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segments[2];
        Elf64_Dyn init, end;
        char note[48], code[16];
    } file = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_DYN,
         EM_X86_64,
         EV_CURRENT,
         0x100,
         sizeof file.header,
         .e_ehsize = sizeof file.header,
         sizeof(Elf64_Phdr),
         2},
        {{PT_LOAD, PF_R | PF_X, .p_filesz = sizeof file, sizeof file, 0x1000},
         {PT_DYNAMIC, PF_R, 0xb0, 0xb0, .p_filesz = 32, 32, 8}},
        {DT_INIT, {0x100}},
        .note = ELF_NOTE_GNU,
    };
    memcpy(file.note + sizeof ELF_NOTE_GNU, id, 20);
    memcpy(file.code, code, code == one ? sizeof one : sizeof two);
    tree_put(root, name, "");
    char *path = format_string("%s/%s", root, name);
    struct error error;
    cr_assert(file_replace(path, &file, sizeof file, &error));
    free(path);
}

static void set_up(void)
{
    root = tree_open();
    write_program("one", one, ids[0]);
    write_program("two", two, ids[1]);
    paths[0] = format_string("%s/one", root);
    paths[1] = format_string("%s/two", root);
}

static void tear_down(void)
{
    tree_close(root);
}

TestSuite(perf, .init = set_up, .fini = tear_down);

struct outcome {
    bool ok;
    struct error error;
    struct perf_result result;
    unsigned hits[2][16]; // by program, and by the last digit of the branch's address
};

static void take(void *context, const struct decoder *decoder, struct edge_set edges,
                 const struct code_images *images, const char *const *names)
{
    struct outcome *outcome = context;
    for (uint32_t i = 0; i < edges.count; i++) {
        uint64_t from = decoder_edge(decoder, edges.hits[i].id).from;
        size_t image = 0;
        while (images->items[image] != code_images_find(images, from))
            image++;
        outcome->hits[strcmp(names[image], "two") == 0][from % 16] += edges.hits[i].count;
    }
}

static struct outcome decode_bytes(struct bytes file, enum decoder_kind kind)
{
    struct outcome outcome = {0};
    int fd = file_in_memory("perf.data");
    cr_assert(file_write_all(fd, file.data, file.size));
    char *path = format_string("/proc/self/fd/%d", fd);
    struct perf_request request = {kind, .cache = root, take, &outcome};
    outcome.ok = perf_edges(path, &request, &outcome.result, &outcome.error);
    free(path);
    close(fd);
    return outcome;
}

// The hits of the branches at one+100, one+107 and two+101.
static struct perf_result expect_hits(struct builder *builder, unsigned a, unsigned b, unsigned c)
{
    struct bytes file = builder_finish(builder);
    struct outcome outcome;
    for (enum decoder_kind kind = DECODER_FAST; kind <= DECODER_LIBIPT; kind++) {
        outcome = decode_bytes(file, kind);
        cr_assert(outcome.ok, "%s", outcome.error.message);
        unsigned expected[2][16] = {{[0] = a, [7] = b}, {[1] = c}};
        cr_assert_arr_eq(outcome.hits, expected, sizeof expected, "%u %u %u", outcome.hits[0][0],
                         outcome.hits[0][7], outcome.hits[1][1]);
        cr_assert_eq(outcome.result.handed_over, 0);
    }
    free(file.data);
    return outcome.result;
}

static void expect_error(struct bytes file, const char *words)
{
    struct outcome outcome = decode_bytes(file, DECODER_FAST);
    cr_assert_not(outcome.ok);
    assert_mentions(outcome.error.message, words);
    free(file.data);
}

static void execute(struct builder *builder, uint32_t pid, int program, uint64_t address)
{
    builder_exec(builder, pid);
    builder_map(builder, pid, paths[program], address, 0x1000, 0);
}

static struct builder short_run(struct builder builder)
{
    execute(&builder, 5, 0, 0x4000);
    builder_trace(&builder, 5, packets(START "pge:4100 mtc tnt:1 pgd"), 0);
    builder_trace(&builder, 5, packets("tsc tma cbr pge:410c tnt:110 cyc pgd"), 0);
    return builder;
}

Test(perf, follows_a_compressed_return_from_one_turn_to_the_next)
{
    for (int per_thread = 0; per_thread <= 1; per_thread++) {
        struct builder builder = short_run((struct builder){.per_thread = per_thread});
        struct perf_result result = expect_hits(&builder, 2, 1, 0);
        cr_assert(!result.lost && !result.overflowed);
    }
}

Test(perf, counts_from_the_entry_point_on_every_cpu)
{
    struct builder builder = {.cpu = 1, .time = 100};
    // Saved first, though it ran last.
    builder_trace(&builder, 5, packets(START "pge:4107 tnt:11 pgd"), 0);
    builder.time = builder.cpu = 0;
    execute(&builder, 5, 0, 0x4000);
    builder_trace(&builder, 5, packets(START "pge:4107 tnt:0 pgd"), 0);
    builder.cpu = 2;
    builder_trace(&builder, 5, packets(START "pge:4107 tnt:0 tip:4100 tnt:1 pgd"), 0);
    expect_hits(&builder, 2, 1, 0);
}

Test(perf, sees_an_exec_within_a_turn_even_at_the_same_address)
{
    struct builder builder = {.per_thread = true};
    execute(&builder, 5, 0, 0x4000);
    execute(&builder, 5, 1, 0x4000);
    builder_trace(&builder, 5,
                  packets(START "pge:4100 fup:4100 pgd pge:4100 tnt:1 pgd pge:4100 tnt:110 pgd"),
                  0);
    expect_hits(&builder, 1, 0, 3);
}

Test(perf, tells_processes_apart_that_share_a_cpu)
{
    struct builder builder = {0};
    execute(&builder, 5, 0, 0x4000);
    builder_trace(&builder, 5, packets(START "pge:4100 tnt:1 pgd"), 0);
    builder_fork(&builder, 5, 6);
    builder_trace(&builder, 6, packets("pge:4107 tnt:11 pgd"), 0);
    execute(&builder, 6, 1, 0x8000);
    builder_trace(&builder, 6, packets("pge:8100 tnt:10 pgd"), 0);
    // No record marks a switch straight from child to parent.
    builder_trace(&builder, 5, packets("pge:8100 tnt:0 pgd pge:4107 tnt:0 pgd"), 0);
    expect_hits(&builder, 2, 2, 3);
}

Test(perf, follows_libraries_that_take_turns_at_one_address)
{
    struct builder builder = {0};
    execute(&builder, 5, 0, 0x4000);
    for (int i = 0; i < 3; i++)
        builder_map(&builder, 5, paths[i != 1], 0x8000, 0x1000, 0);
    builder_trace(&builder, 5,
                  packets(START "pge:4100 tnt:1 tip:8100 fup:8100 pgd pge:8100 tnt:10 "
                                "tip:8100 tnt:1 pgd pge:810c tnt:10 tip:8100 tnt:110 pgd"),
                  0);
    expect_hits(&builder, 2, 1, 5);
}

Test(perf, goes_on_after_gaps_and_reports_them)
{
    struct builder builder = {0};
    execute(&builder, 5, 1, 0x8000);
    struct bytes cut = packets(START "pge:8100 tnt:11 fup:8100");
    cut.size -= 3;
    builder_trace(&builder, 5, cut, PERF_AUX_FLAG_TRUNCATED);
    builder_trace(&builder, 5, packets("tnt:1 psb mode fup:8101 psbend tnt:10 pgd"), 0);
    struct perf_result result = expect_hits(&builder, 0, 0, 3);
    cr_assert(result.lost && !result.overflowed);

    builder = (struct builder){0};
    execute(&builder, 5, 1, 0x8000);
    builder_trace(&builder, 5,
                  packets("psb mode fup:8103 psbend pge:8100 tnt:11 ovf mtc fup:8101 tnt:0 pgd"),
                  0);
    result = expect_hits(&builder, 0, 0, 2);
    cr_assert(!result.lost && result.overflowed);
}

Test(perf, takes_a_changed_file_from_the_cache_or_names_it)
{
    struct builder builder = short_run((struct builder){0});
    builder_build_id(&builder, paths[0], ids[0]);
    write_program("one", two, ids[1]);
    expect_error(builder_finish(&builder), "/one is missing here, or is not");

    builder = short_run((struct builder){0});
    builder_build_id(&builder, paths[0], ids[0]);
    write_program(".build-id/74/6865206964206f662074686520666972737400/elf", one, ids[0]);
    builder_map(&builder, 5, "/absent/but/never/run.so", 0x9000, 0x1000, 0);
    expect_hits(&builder, 2, 1, 0);
}

Test(perf, names_what_it_cannot_decode)
{
    struct builder builder = short_run((struct builder){.with_kernel = true});
    expect_error(builder_finish(&builder), "traces the kernel");
    builder = short_run((struct builder){.is_snapshot = true});
    expect_error(builder_finish(&builder), "without -S");
    builder = short_run((struct builder){.is_system_wide = true});
    expect_error(builder_finish(&builder), "without -a");
    builder = short_run((struct builder){0});
    builder_record(&builder, RECORD_COMPRESSED);
    expect_error(builder_finish(&builder), "without -z");
    expect_error(builder_finish(&(struct builder){0}), "holds no packets");

    builder = short_run((struct builder){0});
    builder_map(&builder, 5, "//anon", 0x9000, 0x1000, 0);
    builder_trace(&builder, 5, packets("pge:9000 tnt:1 pgd"), 0);
    expect_error(builder_finish(&builder), "made code at run time");
    builder = short_run((struct builder){0});
    builder_trace(&builder, 5, packets("tnt:1"), 0);
    expect_error(builder_finish(&builder), "packets are damaged");
}

static struct bytes patched(size_t offset, const void *data, size_t size)
{
    struct builder builder = short_run((struct builder){0});
    struct bytes file = builder_finish(&builder);
    memcpy(file.data + offset, data, size);
    return file;
}

Test(perf, names_foreign_and_unfinished_files)
{
    expect_error(patched(0, "\177ELF", 4), "not written by perf");
    expect_error(patched(0, PERF_SWAPPED_MAGIC, 8), "big-endian");
    expect_error(patched(offsetof(struct file_header, size), "\x10", 1), "pipe");
    expect_error(patched(offsetof(struct file_header, data.size), &(uint64_t){0}, 8), "unfinished");

    struct bytes file = patched(0, "", 0);
    struct file_header *header = (void *)file.data;
    file.data[header->data.offset + sizeof(struct perf_event_header)] = 3; // ARM's CoreSight
    expect_error(file, "holds no Intel PT trace");
}

Test(perf, reads_the_cpu_and_refuses_every_shorter_file)
{
    struct bytes file = patched(0, "", 0);
    struct perf_file read;
    struct error error;
    char *path = memory_file(file.data, file.size);
    cr_assert(perf_file_is_at(path) && perf_file_read(&read, path, &error));
    cr_assert(read.cpu.family == 6 && read.cpu.model == 183 && read.cpu.stepping == 1);
    perf_file_close(&read);
    free(path);
    for (size_t size = strlen(PERF_MAGIC); size < file.size; size++)
        expect_error((struct bytes){duplicate(file.data, size), size, size}, "cut short");
    free(file.data);
}

// The sanitizers judge too. TRUZZ_TEST_ROUNDS makes it longer.
Test(perf, damaged_files_give_edges_or_a_message)
{
    struct builder builder = short_run((struct builder){0});
    builder_fork(&builder, 5, 6);
    execute(&builder, 6, 1, 0x8000);
    builder_build_id(&builder, paths[1], ids[1]);
    builder.cpu = 1;
    builder_trace(
        &builder, 6,
        packets(START "pge:8100 tnt:11 ovf fup:8101 tnt:1 psb mode fup:8100 psbend tnt:0 pgd"), 1);
    struct bytes whole = builder_finish(&builder);

    const char *wish = getenv("TRUZZ_TEST_ROUNDS");
    uint64_t random = 1, rounds = wish ? strtoull(wish, NULL, 10) : 2000, decoded = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        struct bytes file = {duplicate(whole.data, whole.size), whole.size, whole.size};
        damage(&file, &random);
        if (round % 2) // a field at its limit
            memset(file.data + (random_below(&random, file.size - 8) & ~3U), round & 2 ? 0xff : 0,
                   2U << random_below(&random, 3));
        struct outcome outcome = decode_bytes(file, DECODER_FAST);
        cr_assert(outcome.ok || *outcome.error.message);
        decoded += outcome.ok;
        free(file.data);
    }
    cr_assert(decoded > rounds / 10 && decoded < rounds * 9 / 10, "%lu decoded", decoded);
    free(whole.data);
}
