// Both decoders on traces that real CPUs recorded, which are not part of the repository.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "tests/pt/fixture.h"
#include "tests/pt/raw_set.h"

static struct raw_set open_or_skip(const char *folder)
{
    if (access(folder, R_OK) != 0)
        cr_skip_test("%s is absent", folder);
    struct raw_set set;
    struct error error;
    cr_assert(raw_set_open(&set, folder, &error), "%s", error.message);
    return set;
}

// The lines of edges.txt, less the branches that leave the image.
static char *expected_lines(const char *folder, const struct code_images *images)
{
    char *path = format_string("%s/edges.txt", folder), *text;
    uint8_t *all;
    size_t size;
    struct error error;
    cr_assert(file_read(path, 1 << 20, &all, &size, &error));
    FILE *out = open_memstream(&text, &size);
    for (char *at = (char *)all; *at; at++) {
        uint64_t from = strtoull(at, &at, 16);
        uint64_t to = strtoull(at, &at, 16);
        uint64_t hits = strtoull(at, &at, 10);
        if (code_images_find(images, to))
            fprintf(out, "%lx %lx %lu\n", from, to, hits);
    }
    fclose(out);
    free(all);
    free(path);
    return text;
}

static void check_set(const char *folder, unsigned flaws)
{
    struct raw_set set = open_or_skip(folder);
    char *lines = expected_lines(folder, &set.images);
    cr_assert_gt(strlen(lines), 1000);
    const struct decoder_options choices[] = {
        {.kind = DECODER_LIBIPT},
        {.kind = DECODER_FAST},
        {.kind = DECODER_FAST, .setup.cpu = {6, 0x9e, 10}, .step_limit = 1000},
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        struct decoder *decoder = decoder_open(&set.images, choices[i]);
        assert_decodes(decoder, set.trace, set.size, lines, flaws);
        assert_decodes(decoder, set.trace, set.size, lines, flaws);
        cr_assert_eq(decoder_counters(decoder).handed_over, 0);
        decoder_close(decoder);
    }
    char *by_instruction =
        instruction_decoder_lines(&set.images, &(struct trace_setup){0}, set.trace, set.size);
    cr_assert(strcmp(by_instruction, lines) == 0);
    free(by_instruction);
    free(lines);
    raw_set_close(&set);
}

Test(hardware, unzip)
{
    check_set(HARDWARE_TRACES "/unzip", 0);
}

Test(hardware, libxml2)
{
    check_set(HARDWARE_TRACES "/libxml2", 0);
}

Test(hardware, mruby)
{
    check_set(HARDWARE_TRACES "/mruby", DECODE_OVERFLOW);
}

Test(hardware, qemu)
{
    check_set(HARDWARE_TRACES "/qemu", DECODE_OVERFLOW);
}

Test(hardware, damaged_traces_never_part_the_decoders)
{
    struct raw_set set = open_or_skip(HARDWARE_TRACES "/libxml2");
    struct decoder *decoder =
        decoder_open(&set.images, (struct decoder_options){.check_period = 1});
    uint64_t random = 1;
    for (int i = 0; i < 200; i++) {
        struct bytes trace = {duplicate(set.trace, set.size), set.size, set.size};
        damage(&trace, &random);
        decode_copy(decoder, trace.data, trace.size);
        free(trace.data);
    }
    struct decoder_counters counters = decoder_counters(decoder);
    cr_assert_eq(counters.disagreements, 0);
    cr_assert(counters.checked > 0 && counters.flawed > 100);
    decoder_close(decoder);
    raw_set_close(&set);
}
