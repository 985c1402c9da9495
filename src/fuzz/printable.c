#include "fuzz/printable.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    SAMPLE_BYTES = 1024,
    BINARY_ONE_IN = 8, // bytes may be unprintable, since havoc leaves some in any text
};

bool looks_like_text(struct input input)
{
    uint32_t size = MIN(input.size, SAMPLE_BYTES), odd = 0;
    for (uint32_t i = 0; i < size; i++) {
        uint8_t byte = input.data[i];
        bool is_utf8 = byte >= 0xc2 ? i + 1 < size && input.data[i + 1] >> 6 == 2
                                    : byte >> 6 == 2 && i > 0 && input.data[i - 1] >= 0x80;
        odd += !isprint(byte) && !isspace(byte) && !is_utf8;
    }
    return odd <= size / BINARY_ONE_IN;
}
