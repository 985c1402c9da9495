// Decodes a JPEG picture, a row at a time.
#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <jpeglib.h>

enum {
    MAX_PIXELS = 1 << 20,
    MAX_SCANS = 100
};

static void give_up(j_common_ptr decoder)
{
    longjmp(*(jmp_buf *)decoder->client_data, 1);
}

static void ignore_message(j_common_ptr decoder)
{
    (void)decoder;
}

static void limit_scans(j_common_ptr decoder)
{
    if (((j_decompress_ptr)decoder)->input_scan_number > MAX_SCANS)
        give_up(decoder);
}

static void decode(j_decompress_ptr decoder, const uint8_t *data, size_t size)
{
    jpeg_mem_src(decoder, data, size);
    jpeg_read_header(decoder, TRUE);
    if ((uint64_t)decoder->image_width * decoder->image_height > MAX_PIXELS)
        return;
    jpeg_start_decompress(decoder);
    JDIMENSION length = decoder->output_width * (JDIMENSION)decoder->output_components;
    JSAMPARRAY row = decoder->mem->alloc_sarray((j_common_ptr)decoder, JPOOL_IMAGE, length, 1);
    while (decoder->output_scanline < decoder->output_height)
        jpeg_read_scanlines(decoder, row, 1);
    jpeg_finish_decompress(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    jmp_buf failed;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress = {.progress_monitor = limit_scans};
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors), .client_data = failed};
    errors.error_exit = give_up;
    errors.output_message = ignore_message;
    if (setjmp(failed) == 0) {
        jpeg_create_decompress(&decoder);
        decoder.progress = &progress;
        decode(&decoder, data, size);
    }
    jpeg_destroy_decompress(&decoder);
    return 0;
}
