// Appends a letter, and trims from the end. Given "crash" or "hang", it does so on its third call.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct state {
    unsigned calls;
    uint8_t *whole;
    size_t size;
};

void *afl_custom_init(void *afl, unsigned seed)
{
    return calloc(1, sizeof(struct state));
}

size_t afl_custom_fuzz(struct state *state, uint8_t *in, size_t size, uint8_t **out, uint8_t *other,
                       size_t other_size, size_t max_size)
{
    if (++state->calls == 3 && memmem(in, size, "crash", 5))
        abort();
    if (state->calls == 3 && memmem(in, size, "hang", 4))
        pause();
    in[size] = (uint8_t)('a' + state->calls % 26);
    *out = in;
    return size + 1;
}

int afl_custom_init_trim(struct state *state, uint8_t *in, size_t size)
{
    state->whole = in;
    state->size = size;
    return 1;
}

size_t afl_custom_trim(struct state *state, uint8_t **out)
{
    *out = state->whole;
    return --state->size;
}

int afl_custom_post_trim(struct state *state, uint8_t success)
{
    return !success;
}

uint8_t afl_custom_queue_get(struct state *state, const char *path)
{
    return access(path, R_OK) == 0 && !strstr(path, ",skip");
}
