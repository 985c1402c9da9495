// Puts brackets around each input. It drops one that ends in 'd', and crashes on one that ends in
// '!'.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *afl_custom_init(void *afl, unsigned seed)
{
    static uint8_t buffer[1 << 16];
    return buffer;
}

size_t afl_custom_post_process(uint8_t *buffer, uint8_t *in, size_t size, uint8_t **out)
{
    if (in[size - 1] == '!')
        abort();
    if (in[size - 1] == 'd')
        return 0;
    buffer[0] = '[';
    memcpy(buffer + 1, in, size);
    buffer[size + 1] = ']';
    *out = buffer;
    return size + 2;
}
