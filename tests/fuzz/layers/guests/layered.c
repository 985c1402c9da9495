// Reads a chunk as PNG has them: a length, a tag, a zlib stream and a CRC. With an argument, the
// chunk is in base64. It aborts if the stream holds two magic values.
#include <arpa/inet.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static uint8_t file[4096], plain[4096];

static uint32_t number_at(const uint8_t *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return ntohl(number);
}

static size_t decode_base64(size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t written = 0;
    for (uint32_t i = 0, bits = 0, count = 0; i < size; i++) {
        const char *digit = memchr(digits, file[i], sizeof digits - 1);
        if (!digit)
            continue;
        bits = bits << 6 | (uint32_t)(digit - digits);
        if ((count += 6) >= 8)
            file[written++] = (uint8_t)(bits >> (count -= 8));
    }
    return written;
}

int main(int argc, char **argv)
{
    size_t size = (size_t)read(STDIN_FILENO, file, sizeof file);
    if (argc > 1)
        size = decode_base64(size);
    if (size < 12 || size > sizeof file || number_at(file) != size - 12 ||
        crc32(0, file + 4, (uInt)size - 8) != number_at(file + size - 4))
        return 1;
    uLongf plain_size = sizeof plain;
    if (uncompress(plain, &plain_size, file + 8, size - 12) != Z_OK || plain_size < 32)
        return 2;
    if (number_at(plain + 4) != 0xfeedc0de)
        return 3;
    if (memcmp(plain + 16, "open sesame", 11) == 0)
        abort();
    return 0;
}
