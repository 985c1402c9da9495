#include <criterion/criterion.h>
#include <stdio.h>
#include <zlib.h>

#include "base/integer.h"
#include "base/memory.h"
#include "base/random.h"
#include "fuzz/layers/container.h"

#define TEXT(string) ((struct input){(const uint8_t *)(string), sizeof(string) - 1})

static uint8_t before[8192], after[1 << 17];

static bool are_equal(struct input a, struct input b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static struct input sample(const char *name)
{
    char path[512];
    snprintf(path, sizeof path, "%s/%s", SAMPLES, name);
    FILE *file = fopen(path, "rb");
    cr_assert_not_null(file, "%s", path);
    size_t size = fread(before, 1, sizeof before, file);
    fclose(file);
    return (struct input){before, (uint32_t)size};
}

// Gives the first layer, which has this kind, other contents.
static struct input refill(struct input input, enum layer_kind kind, struct input plain)
{
    struct layers layers;
    struct container container;
    layers_find(&layers, input, true);
    cr_assert(layers.count > 0 && layers.items[0].kind == kind);
    container_open(&container, input, &layers.items[0], false);
    struct input rebuilt = container_rebuild(&container, plain);
    rebuilt.data = memcpy(after, rebuilt.data, rebuilt.size);
    container_close(&container);
    layers_close(&layers);
    return rebuilt;
}

// zlib checks the trailer.
static void expect_inflated(const uint8_t *data, uint64_t size, int window_bits, struct input plain)
{
    static uint8_t out[sizeof after];
    z_stream stream = {(Bytef *)data, (uInt)size, .next_out = out, .avail_out = sizeof out};
    cr_assert_eq(inflateInit2(&stream, window_bits), Z_OK);
    cr_expect_eq(inflate(&stream, Z_FINISH), Z_STREAM_END);
    cr_expect_eq(stream.avail_in, 0);
    cr_expect(are_equal((struct input){out, (uint32_t)stream.total_out}, plain));
    inflateEnd(&stream);
}

static const struct input longer =
    TEXT("other contents, which are longer than those that the layer had, and have three digits "
         "in their length where those had two");

Test(layers, gzip_takes_more_than_one_block)
{
    static const uint8_t zeros[70000];
    struct input plain = {zeros, sizeof zeros};
    struct input file = refill(sample("text.gz"), LAYER_GZIP, plain);
    expect_inflated(file.data, file.size, MAX_WBITS + 16, plain);
}

Test(layers, png_keeps_its_chunks_whole)
{
    struct input file = refill(sample("rgb.png"), LAYER_ZLIB, longer);
    const uint8_t *chunk = file.data + 8;
    size_t streams = 0;
    for (uint64_t size; chunk < file.data + file.size; chunk += size + 12) {
        size = integer_load(chunk, 4, true);
        cr_assert_leq(chunk + size + 12, file.data + file.size);
        cr_expect_eq(crc32(0, chunk + 4, (uInt)size + 4), integer_load(chunk + 8 + size, 4, true));
        if (memcmp(chunk + 4, "IDAT", 4) == 0 && ++streams)
            expect_inflated(chunk + 8, size, MAX_WBITS, longer);
    }
    cr_expect_eq(streams, 1);
}

Test(layers, zip_keeps_both_headers_and_its_directory)
{
    struct input file = refill(sample("archive.zip"), LAYER_DEFLATE, longer);
    const uint8_t *central = file.data + integer_load(file.data + file.size - 6, 4, false);
    cr_assert(central < file.data + file.size && memcmp(central, "PK\1\2", 4) == 0);
    cr_expect_arr_eq(central + 16, file.data + 14, 12);
    cr_expect_eq(integer_load(central + 16, 4, false), crc32(0, longer.data, longer.size));
    cr_expect_eq(integer_load(central + 24, 4, false), longer.size);
    uint64_t size = integer_load(central + 20, 4, false);
    expect_inflated(central - size, size, -MAX_WBITS, longer);
}

// The offset of the table is of one digit more afterwards, and so is the length.
static struct input make_pdf(uint8_t *out, struct input stream)
{
    char *end = (char *)out;
    end += sprintf(end, "%%PDF\n1 0 obj<</Length %u>>stream\n", stream.size);
    end = stpcpy(mempcpy(end, stream.data, stream.size), "\nendstream\n");
    long second = end - (char *)out;
    end +=
        sprintf(end, "2 0 obj\nxref\n%010d n\n%010ld n\nstartxref\n%ld\n", 5, second, second + 8);
    return (struct input){out, (uint32_t)(end - (char *)out)};
}

Test(layers, pdf_keeps_its_length_and_offsets)
{
    uint8_t stream[256], expected[512];
    uLongf size = sizeof stream;
    cr_assert_eq(compress(stream, &size, (const Bytef *)"BT ET", 5), Z_OK);
    struct input file =
        refill(make_pdf(before, (struct input){stream, (uint32_t)size}), LAYER_ZLIB, longer);
    struct input new = {(const uint8_t *)strstr((const char *)file.data, "stream\n") + 7,
                        longer.size + 11};
    expect_inflated(new.data, new.size, MAX_WBITS, longer);
    cr_expect(are_equal(file, make_pdf(expected, new)));
}

Test(layers, deflate_needs_no_header_in_a_thorough_search)
{
    uLongf size = sizeof before;
    cr_assert_eq(compress(before, &size, longer.data, longer.size), Z_OK);
    memset(before, 0xff, 2);
    struct layers layers;
    layers_find(&layers, (struct input){before, (uint32_t)size}, false);
    cr_expect_eq(layers.count, 0);
    layers_find(&layers, (struct input){before, (uint32_t)size}, true);
    cr_assert_eq(layers.count, 1);
    cr_expect(are_equal(layer_plain(&layers.items[0]), longer));
    layers_close(&layers);
}

#define LINE "QUJDZGVmQUJDZGVmQUJDZGVmQUJDZGVmQUJDZGVmQUJDZGVmQUJDZGVmQUJDZGVm"
#define SIX  "ABCdef"

Test(layers, base64_keeps_its_lines_alphabet_and_padding)
{
    struct input plain = TEXT(SIX SIX SIX SIX SIX SIX SIX SIX "\xfb\xff");
    const struct input cases[][2] = {
        {TEXT("-----BEGIN X-----\r\n" LINE "\r\nQQ==\r\n-----END X-----\r\n"),
         TEXT("-----BEGIN X-----\r\n" LINE "\r\n+/8=\r\n-----END X-----\r\n")},
        {TEXT(LINE "\n-----END"), TEXT(LINE "\n+/8=\n-----END")},
        {TEXT("key=\"SGVsbG8=\""), TEXT("key=\"" LINE "+/8=\"")},
        {TEXT("a.QUJDZGVmQUJDZGVmQUJD-_V2QQ.b"), TEXT("a." LINE "-_8.b")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct input file = refill(cases[i][0], LAYER_BASE64, plain);
        cr_expect(are_equal(file, cases[i][1]), "%.*s", (int)file.size, file.data);
    }
}

Test(layers, names_paths_and_other_formats_have_none)
{
    struct layers layers;
    layers_find(&layers,
                TEXT("/usr/share/doc/something/changelog aRatherLongNameInCamelCase1 "
                     "_ITM_deregisterTMCloneTable x\x9c\x4b\x04\0...."),
                true);
    cr_expect_eq(layers.count, 0);
    const char *names[] = {"colour.jpg", "program.elf", "sound.wav", "page.pdf", "picture.gif"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        layers_find(&layers, sample(names[i]), true);
        cr_expect_eq(layers.count, 0, "%s", names[i]);
        layers_close(&layers);
    }
}

// Whatever is taken for a relation, the new contents must be in the result.
Test(layers, damaged_files_can_be_rebuilt)
{
    const char *names[] = {"text.gz", "rgb.png", "archive.zip", "deflate.tif"};
    struct random random = {1};
    size_t rebuilt = 0;
    for (int i = 0; i < 2000; i++) {
        struct input file = sample(names[(size_t)i % COUNT_OF(names)]);
        for (int edits = 0; edits < 3; edits++)
            before[random_below(&random, file.size)] = (uint8_t)random_next(&random);
        file.size -= random_one_in(&random, 4) ? random_below(&random, file.size) : 0;
        uint8_t *exact = duplicate(file.data, file.size);
        file.data = exact;
        struct layers layers;
        layers_find(&layers, file, i % 16 < 4);
        for (size_t j = 0; j < layers.count; j++, rebuilt++) {
            struct container container;
            container_open(&container, file, &layers.items[j], random_one_in(&random, 2));
            struct input plain = {longer.data, 1 + random_below(&random, longer.size)};
            struct input result = container_rebuild(&container, plain);
            if (layers.items[j].kind != LAYER_BASE64 &&
                !memmem(result.data, result.size, plain.data, plain.size))
                cr_assert_fail("in file %d", i);
            container_close(&container);
        }
        layers_close(&layers);
        free(exact);
    }
    cr_expect_gt(rebuilt, 500);
}
