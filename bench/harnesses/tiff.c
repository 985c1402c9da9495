// Decodes the first pages of a TIFF file to RGBA.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <tiffio.h>

enum {
    MAX_PIXELS = 1 << 20,
    MAX_PAGES = 8,
    MAX_ALLOCATION = 16 << 20
};

struct source {
    const uint8_t *data;
    toff_t size, position;
};

static tmsize_t read_source(thandle_t handle, void *buffer, tmsize_t wanted)
{
    struct source *source = handle;
    if (source->position >= source->size)
        return 0;
    toff_t left = source->size - source->position;
    toff_t count = (toff_t)wanted < left ? (toff_t)wanted : left;
    memcpy(buffer, source->data + source->position, count);
    source->position += count;
    return (tmsize_t)count;
}

static tmsize_t refuse_write(thandle_t handle, void *buffer, tmsize_t count)
{
    (void)handle;
    (void)buffer;
    (void)count;
    return -1;
}

static toff_t seek_source(thandle_t handle, toff_t offset, int whence)
{
    struct source *source = handle;
    toff_t base = whence == SEEK_CUR ? source->position : whence == SEEK_END ? source->size : 0;
    return source->position = base + offset;
}

static int close_source(thandle_t handle)
{
    (void)handle;
    return 0;
}

static toff_t source_size(thandle_t handle)
{
    return ((struct source *)handle)->size;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    return 0;
}

static void decode_page(TIFF *tiff)
{
    uint32_t width = 0, height = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    uint16_t codec = 0;
    TIFFGetField(tiff, TIFFTAG_COMPRESSION, &codec);
    if (codec == COMPRESSION_LERC) // it allocates without regard to MAX_ALLOCATION
        return;
    uint64_t count = (uint64_t)width * height;
    uint64_t part = TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    if (count == 0 || count > MAX_PIXELS || part > sizeof(uint32_t) * MAX_PIXELS)
        return;
    uint32_t *pixels = malloc(count * sizeof *pixels);
    if (pixels)
        TIFFReadRGBAImage(tiff, width, height, pixels, 1);
    free(pixels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source source = {data, size, 0};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return 0;
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_ALLOCATION);
    TIFF *tiff = TIFFClientOpenExt("input", "rm", &source, read_source, refuse_write, seek_source,
                                   close_source, source_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!tiff)
        return 0;
    int pages = 0;
    do
        decode_page(tiff);
    while (++pages < MAX_PAGES && TIFFReadDirectory(tiff));
    TIFFClose(tiff);
    return 0;
}
