// Chunks in a chunk, each with a tag and a length, and a CRC-32 of it all. It aborts on a chunk
// "BB" of 40 bytes that comes before a chunk "AA", and takes no input that is in any way malformed.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static uint8_t bytes[4096];
static volatile int is_armed;

static unsigned number_at(size_t at)
{
    return (unsigned)bytes[at] << 8 | bytes[at + 1];
}

static int is_whole(size_t at, size_t end)
{
    while (at + 4 <= end)
        at += 4 + number_at(at + 2);
    return at == end;
}

static void take(size_t at, size_t end)
{
    for (; at < end; at += 4 + number_at(at + 2)) {
        if (number_at(at) == 0x4141 && is_armed)
            abort();
        if (number_at(at) == 0x4242 && puts("BB") >= 0 && number_at(at + 2) == 40)
            is_armed = puts("armed") >= 0;
    }
}

int main(void)
{
    size_t size = fread(bytes, 1, sizeof bytes, stdin);
    if (size < 8 ||
        crc32(0, bytes, (unsigned)size - 4) != (number_at(size - 4) << 16 | number_at(size - 2)))
        return 1;
    if (number_at(0) != 0x0102 || number_at(2) != size - 8 || !is_whole(4, size - 4))
        return 2;
    take(4, size - 4);
    return puts("done") < 0;
}
