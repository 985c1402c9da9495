// Decompresses Zstandard frames into a buffer of fixed size.
#include <stddef.h>
#include <stdint.h>

#include <zstd.h>

enum {
    MAX_OUTPUT = 1 << 20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t output[MAX_OUTPUT];
    ZSTD_decompress(output, sizeof output, data, size);
    return 0;
}
