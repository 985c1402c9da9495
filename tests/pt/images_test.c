#include <elf.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/memory.h"
#include "pt/image_option.h"
#include "tests/pt/fixture.h"

#define SELF "/proc/self/exe"

static bool add_digits(struct code_images *images, const char *suffix, struct error *error)
{
    char *path = memory_file("0123456789", 10), *text = format_string("%s%s", path, suffix);
    bool ok = image_option_raw(images, text, error);
    free(text);
    free(path);
    return ok;
}

static void assert_bytes(const struct code_images *images, uint64_t address, const char *expected)
{
    char bytes[32] = {0};
    cr_assert_eq(code_images_read(images, address, (uint8_t *)bytes, 31), strlen(expected));
    cr_assert_str_eq(bytes, expected);
}

Test(images, raw_spellings_and_reads_across_neighbours)
{
    struct code_images images = {0};
    struct error error;
    cr_assert(add_digits(&images, ":0x1000", &error));
    cr_assert(add_digits(&images, ":2-0x5:4106", &error));
    cr_assert(add_digits(&images, ":7:0x2000", &error));
    cr_assert(add_digits(&images, ":8-99:0x3000", &error));
    assert_bytes(&images, 0x1008, "89234");
    assert_bytes(&images, 0x2000, "789");
    assert_bytes(&images, 0x3000, "89");
    assert_bytes(&images, 0xfff, "");
    cr_assert(code_images_traced(&images, 0x2002) && !code_images_traced(&images, 0x2003));
    code_images_close(&images);
}

Test(images, bad_raw_spellings_name_the_cause)
{
    const char *const cases[][2] = {
        {"", "gives no address"},
        {":-1", "gives no address"},
        {":99999999999999999999", "gives no address"},
        {":5-5:0x2000", "is empty"},
        {":10:0x2000", "has only 10 bytes"},
        {":x:0x2000", "cannot read"},
        {":0xfffffffffffffffe", "does not fit"},
        {":0x1009", "overlaps"},
    };
    struct code_images images = {0};
    struct error error;
    cr_assert(add_digits(&images, ":0x1000", &error));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(add_digits(&images, cases[i][0], &error), "%s", cases[i][0]);
        cr_assert_not_null(strstr(error.message, cases[i][1]), "%s", error.message);
    }
    cr_assert_not(image_option_raw(&images, "/:0x2000", &error));
    cr_assert_eq(images.count, 1);
    code_images_close(&images);
}

Test(images, random_spellings_are_taken_or_explained)
{
    uint64_t random = 5;
    int taken = 0;
    for (int round = 0; round < 500; round++) {
        char suffix[10] = ":";
        for (uint32_t i = 1, size = 1 + random_below(&random, 8); i < size; i++)
            suffix[i] = "::-01279x"[random_below(&random, 9)];
        struct code_images images = {0};
        struct error error = {""};
        bool ok = add_digits(&images, suffix, &error);
        cr_assert(ok ? images.count == 1 : !images.count && error.message[0]);
        taken += ok;
        code_images_close(&images);
    }
    cr_assert(taken > 50 && taken < 450);
}

Test(images, an_elf_file_reads_as_it_is_loaded)
{
    // The program headers follow the ELF header, at the start of the lowest segment.
    uint64_t base = getauxval(AT_PHDR) - sizeof(Elf64_Ehdr), entry = getauxval(AT_ENTRY);
    char *text = format_string(SELF ":0x%lx", base);
    struct code_images images = {0};
    struct error error;
    cr_assert(image_option_elf(&images, text, &error), "%s", error.message);
    cr_assert(image_option_elf(&images, text, &error));
    cr_assert_eq(images.count, 1);

    uint8_t bytes[15];
    cr_assert_eq(code_images_read(&images, entry, bytes, sizeof bytes), sizeof bytes);
    cr_assert_arr_eq(bytes, (const void *)entry, sizeof bytes);
    free(text);
    code_images_close(&images);
}

Test(images, base_is_where_the_lowest_segment_goes)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        uint8_t code[8];
    } file = {
        {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_EXEC,
         EM_X86_64,
         EV_CURRENT,
         0x400078,
         .e_phoff = 64,
         .e_ehsize = 64,
         .e_phentsize = 56,
         .e_phnum = 1},
        {PT_LOAD, PF_R | PF_X, 0, 0x400000, 0x400000, 128, 128, 4096},
        {0x74, 0x01, 0x90, 0xc3}, // jz over the nop; ret
    };
    char *path = memory_file(&file, sizeof file), *moved = format_string("%s:0x7000", path);
    struct code_images images = {0};
    struct error error;
    cr_assert(image_option_elf(&images, path, &error), "%s", error.message);
    cr_assert(image_option_elf(&images, moved, &error), "%s", error.message);

    struct bytes trace = packets("psb psbend mode pge:400078 tnt:1 tip:7078 tnt:0 pgd:9000");
    for (enum decoder_kind kind = DECODER_FAST; kind <= DECODER_LIBIPT; kind++) {
        struct decoder *decoder = decoder_open(&images, (struct decoder_options){.kind = kind});
        assert_decodes(decoder, trace.data, trace.size, "7078 707a 1\n400078 40007b 1\n", 0);
        decoder_close(decoder);
    }
    free(trace.data);
    free(moved);
    free(path);
    code_images_close(&images);
}
