#include "pt/images.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

// Bytes. A raw range is held in memory, and no program's code comes near this.
#define RAW_SIZE_LIMIT (1ULL << 31)

static void release(struct code_image *image)
{
    if (image->raw)
        free((void *)image->range.bytes);
    else
        image_close(&image->elf);
    free(image->path);
}

static bool same_image(const struct code_image *a, const struct code_image *b)
{
    return a->start == b->start && a->end == b->end && a->traced == b->traced && a->raw == b->raw &&
           a->range.offset == b->range.offset && strcmp(a->path, b->path) == 0;
}

// Takes over what `image` holds, whatever the result.
static bool add(struct code_images *images, struct code_image image, struct error *error)
{
    if (image.end <= image.start) {
        error_set(error, "%s does not fit at 0x%" PRIx64 "; give a lower address", image.path,
                  image.start);
        release(&image);
        return false;
    }
    for (size_t i = 0; i < images->count; i++) {
        const struct code_image *other = images->items[i];
        if (image.end <= other->start || other->end <= image.start)
            continue;
        bool ok =
            same_image(&image, other) || fail(error,
                                              "%s at 0x%" PRIx64 " overlaps %s at 0x%" PRIx64
                                              "; give each the address at which it was loaded",
                                              image.path, image.start, other->path, other->start);
        release(&image);
        return ok;
    }
    RESERVE(images->items, images->capacity, images->count + 1);
    images->items[images->count++] = duplicate(&image, sizeof image);
    return true;
}

bool code_images_add_elf(struct code_images *images, const char *path, uint64_t bias, bool traced,
                         struct error *error)
{
    struct code_image image = {.traced = traced, .bias = bias};
    if (!image_open(&image.elf, path, error))
        return false;
    image.path = format_string("%s", path);
    image.start = image.elf.start + bias;
    image.end = image.elf.end + bias;
    return add(images, image, error);
}

// Cuts the range to the file's size, and fills it.
static bool read_range(int fd, const char *path, struct segment *range, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file; name a file that holds code", path);
    uint64_t file_size = (uint64_t)status.st_size;
    if (range->offset >= file_size)
        return fail(error, "%s has only %" PRIu64 " bytes; give a range within it", path,
                    file_size);
    if (!range->size || range->size > file_size - range->offset)
        range->size = file_size - range->offset;
    if (range->size > RAW_SIZE_LIMIT)
        return fail(error,
                    "%s is larger than the limit of %llu bytes; give the range with the code", path,
                    RAW_SIZE_LIMIT);

    uint8_t *bytes = allocate(range->size, 1);
    while (range->file_size < range->size) {
        uint64_t done = range->file_size;
        ssize_t got = pread(fd, bytes + done, range->size - done, (off_t)(range->offset + done));
        if (got <= 0) {
            error_set(error, "cannot read %s: %s", path, got ? strerror(errno) : "it has shrunk");
            free(bytes);
            return false;
        }
        range->file_size += (uint64_t)got;
    }
    range->bytes = bytes;
    return true;
}

bool code_images_add_raw(struct code_images *images, const char *path, uint64_t offset,
                         uint64_t size, uint64_t address, bool traced, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    struct code_image image = {
        .start = address,
        .traced = traced,
        .raw = true,
        .range = {.address = address, .size = size, .offset = offset, .executable = true},
    };
    bool ok = read_range(fd, path, &image.range, error);
    close(fd);
    if (!ok)
        return false;
    image.path = format_string("%s", path);
    image.end = address + image.range.size;
    return add(images, image, error);
}

void code_images_close(struct code_images *images)
{
    for (size_t i = 0; i < images->count; i++) {
        release(images->items[i]);
        free(images->items[i]);
    }
    free(images->items);
    *images = (struct code_images){0};
}

const struct code_image *code_images_find(const struct code_images *images, uint64_t address)
{
    for (size_t i = 0; i < images->count; i++)
        if (images->items[i]->start <= address && address < images->items[i]->end)
            return images->items[i];
    return NULL;
}

bool code_images_traced(const struct code_images *images, uint64_t address)
{
    const struct code_image *image = code_images_find(images, address);
    return image && image->traced;
}

const struct segment *code_image_segments(const struct code_image *image, size_t *count)
{
    *count = image->raw ? 1 : image->elf.segment_count;
    return image->raw ? &image->range : image->elf.segments;
}

static size_t read_one_segment(const struct code_images *images, uint64_t address, uint8_t *bytes,
                               size_t size)
{
    const struct code_image *image = code_images_find(images, address);
    if (!image)
        return 0;
    size_t count;
    const struct segment *segments = code_image_segments(image, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = address - image->bias - segments[i].address;
        if (offset >= segments[i].file_size)
            continue;
        if (size > segments[i].file_size - offset)
            size = segments[i].file_size - offset;
        memcpy(bytes, segments[i].bytes + offset, size);
        return size;
    }
    return 0;
}

size_t code_images_read(const struct code_images *images, uint64_t address, uint8_t *bytes,
                        size_t size)
{
    size_t done = 0;
    for (size_t got = 1; got && done < size; done += got)
        got = read_one_segment(images, address + done, bytes + done, size - done);
    return done;
}

int vdso_copy(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("truzz-pt-vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        file_write_all(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    return fd;
}
