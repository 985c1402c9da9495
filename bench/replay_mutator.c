// A custom mutator for libFuzzer and for AFL++, which gives the files 0, 1, 2... of the folder in
// REPLAY_CORPUS, unchanged, over and over. So each replays a corpus from memory in its usual loop.
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ENTRIES = 1000,
    MAX_SIZE = 1 << 20
};

struct entry {
    uint8_t *data;
    size_t size;
};

static struct entry entries[MAX_ENTRIES];
static size_t count, next;

__attribute__((constructor)) static void load_corpus(void)
{
    static uint8_t buffer[MAX_SIZE];
    const char *folder = getenv("REPLAY_CORPUS");
    for (; folder && count < MAX_ENTRIES; count++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%zu", folder, count);
        FILE *file = fopen(path, "rb");
        if (!file)
            break;
        size_t size = fread(buffer, 1, sizeof buffer, file);
        fclose(file);
        entries[count] = (struct entry){malloc(size + 1), size};
        if (!entries[count].data)
            abort();
        memcpy(entries[count].data, buffer, size);
    }
    if (count == 0) {
        fputs("REPLAY_CORPUS names no folder with a file 0\n", stderr);
        exit(2);
    }
}

static struct entry take(size_t max_size)
{
    struct entry entry = entries[next];
    next = next + 1 < count ? next + 1 : 0;
    entry.size = entry.size < max_size ? entry.size : max_size;
    return entry;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    (void)size;
    (void)seed;
    struct entry entry = take(max_size);
    memcpy(data, entry.data, entry.size);
    return entry.size;
}

void *afl_custom_init(void *afl, unsigned seed)
{
    (void)afl;
    (void)seed;
    return entries;
}

void afl_custom_deinit(void *state)
{
    (void)state;
}

// That this exists saves AFL++ from fetching a second input for each call.
void afl_custom_splice_optout(void *state)
{
    (void)state;
}

size_t afl_custom_fuzz(void *state, uint8_t *data, size_t size, uint8_t **result, uint8_t *other,
                       size_t other_size, size_t max_size)
{
    (void)state;
    (void)data;
    (void)size;
    (void)other;
    (void)other_size;
    struct entry entry = take(max_size);
    *result = entry.data;
    return entry.size;
}
