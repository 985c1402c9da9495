#include <criterion/criterion.h>
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "model/image.h"

static struct image opened(const char *path)
{
    struct image image;
    struct error error;
    cr_assert(image_open(&image, path, &error), "%s", error.message);
    return image;
}

Test(image, describes_a_library_as_the_loader_maps_it)
{
    struct link_map *loaded = NULL;
    void *library = dlopen(SAMPLES "/libsample.so", RTLD_NOW);
    cr_assert(library && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0);
    struct image image = opened(SAMPLES "/libsample.so");
    cr_expect(image.relocatable && !image.interpreter && image.start == 0);
    cr_expect_str_eq(image.soname, "libsample.so.1");
    for (size_t i = 0; i < image.segment_count; i++) {
        const struct segment *segment = &image.segments[i];
        cr_expect_leq(segment->address + segment->size, image.end);
        if (!segment->writable)
            cr_expect_arr_eq(segment->bytes, (void *)(loaded->l_addr + segment->address),
                             segment->file_size);
    }

    uint64_t address = image_export(&image, "versioned");
    cr_expect_eq(address, (uintptr_t)dlsym(library, "new_function") - loaded->l_addr);
    cr_expect(image_segment_at(&image, address)->executable);
    cr_expect_null(image_segment_at(&image, image.end));
    cr_expect_eq(image_export(&image, "sample_data"), 0);
    cr_expect_eq(image_export(&image, "__cxa_finalize"), 0); // imported
    image_close(&image);
    dlclose(library);
}

Test(image, describes_programs)
{
    struct image pie = opened(SAMPLES "/sample_pie"), fixed = opened(SAMPLES "/sample_static");
    cr_expect(pie.relocatable && pie.first_library && !pie.soname);
    cr_expect_str_eq(pie.interpreter, "/lib64/ld-linux-x86-64.so.2");
    cr_expect(!fixed.relocatable && !fixed.first_library && !fixed.interpreter);
    cr_expect(fixed.start > 0 && fixed.start <= fixed.entry && fixed.entry < fixed.end);
    cr_expect_eq(image_export(&fixed, "main"), 0);
    image_close(&pie);
    image_close(&fixed);
}

struct observations {
    uint64_t function, slot;
    size_t data;
};

static void see_function(void *context, struct function_symbol function)
{
    struct observations *seen = context;
    if (strcmp(function.name, "new_function") == 0)
        seen->function = function.address;
    seen->data += strcmp(function.name, "sample_data") == 0;
}

static void see_slot(void *context, struct got_slot slot)
{
    if (strcmp(slot.name, "__cxa_finalize") == 0 && !slot.definition)
        ((struct observations *)context)->slot = slot.address;
}

Test(image, lists_functions_and_the_slots_that_the_loader_fills)
{
    struct image image = opened(SAMPLES "/libsample.so");
    struct observations seen = {0};
    image_functions(&image, SHT_DYNSYM, see_function, &seen);
    image_got_slots(&image, see_slot, &seen);
    cr_expect(seen.function && seen.function == image_export(&image, "versioned"));
    cr_expect_eq(seen.data, 0);
    const struct segment *home = image_segment_at(&image, seen.slot);
    cr_expect(home && home->writable);
    image_close(&image);
}

// Whether the image keeps the promises of its header. Reads all that it points to.
static bool is_sound(const struct image *image, const uint8_t *file, size_t size)
{
    image_export(image, "versioned");
    image_functions(image, SHT_DYNSYM, see_function, &(struct observations){0});
    image_got_slots(image, see_slot, &(struct observations){0});
    bool sound = image->segment_count && (image->start | image->end) % 4096 == 0 &&
                 (!image->soname || strlen(image->soname) < size) &&
                 (!image->interpreter || strlen(image->interpreter) < size);
    for (size_t i = 0; sound && i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        sound = segment->address >= image->start && segment->address < image->end &&
                segment->size <= image->end - segment->address &&
                segment->file_size <= segment->size;
        if (sound && segment->file_size)
            sound = segment->offset < size && segment->file_size <= size - segment->offset &&
                    memcmp(segment->bytes, file + segment->offset, segment->file_size) == 0;
    }
    return sound;
}

// Damages mostly the two ends of the file, where the headers and tables are. Returns its new size.
static size_t damage(uint8_t *file, size_t size, unsigned short seed[3])
{
    for (long left = 1 + nrand48(seed) % 6; left > 0; left--) {
        size_t number = (size_t)nrand48(seed);
        size_t places[] = {number % 64, number % 1280, size - 8 - number % 2048,
                           number % (size - 8)};
        size_t at = places[nrand48(seed) % 4];
        uint64_t words[] = {0, UINT64_MAX, UINT64_MAX - 4095, size, (uint64_t)nrand48(seed)};
        if (nrand48(seed) % 2)
            file[at] = (uint8_t)nrand48(seed);
        else
            memcpy(file + (at & ~7UL), &words[nrand48(seed) % 5], 8);
    }
    return nrand48(seed) % 8 ? size : (size_t)nrand48(seed) % size;
}

static void fuzz(const char *sample)
{
    uint8_t *original;
    size_t original_size;
    struct error error;
    cr_assert(file_read(sample, 1 << 20, &original, &original_size, &error));
    int fd = memfd_create("damaged", 0), accepted = 0;
    char *path = format_string("/proc/self/fd/%d", fd);

    unsigned short seed[3] = {3, 1, 4};
    for (int round = 0; round < 10000; round++) {
        uint8_t *file = duplicate(original, original_size);
        size_t size = damage(file, original_size, seed);
        if (pwrite(fd, file, size, 0) < 0 || ftruncate(fd, (off_t)size) != 0)
            cr_assert_fail("cannot write the damaged file");
        struct image image;
        bool ok = image_open(&image, path, &error);
        if (ok ? !is_sound(&image, file, size) : !strstr(error.message, "; "))
            cr_assert_fail("round %d on %s", round, sample);
        accepted += ok;
        image_close(&image);
        free(file);
    }
    cr_expect(accepted > 1000 && accepted < 9000, "%d were accepted", accepted);
    free(path);
    free(original);
}

Test(image, a_damaged_file_is_sound_or_refused_with_a_remedy)
{
    fuzz(SAMPLES "/libsample.so");
    fuzz(SAMPLES "/sample_pie");
}
