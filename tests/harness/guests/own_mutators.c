// A libFuzzer harness that takes only inputs that start with a hash of the rest, and the mutators
// that make those. Its argument names a function that is to fail.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HASH_BYTES = 8
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static const char *mode;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    mode = (*argv)[*argc - 1];
    return 0;
}

static uint64_t hash(uint64_t state, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        state = (state ^ state >> 29 ^ data[i]) * 0x100000001b3;
    return state;
}

static size_t seal(uint8_t *data, size_t size)
{
    uint64_t value = hash(1, data + HASH_BYTES, size);
    memcpy(data, &value, HASH_BYTES);
    return HASH_BYTES + size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (strcmp(mode, "crash") == 0 && seed % 16 == 0)
        abort();
    if (strcmp(mode, "exit") == 0)
        _exit(7);
    size = size < HASH_BYTES ? 0 : size - HASH_BYTES;
    return seal(data, LLVMFuzzerMutate(data + HASH_BYTES, size, max_size - HASH_BYTES));
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *one, size_t one_size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed)
{
    if (strcmp(mode, "exit") == 0)
        _exit(7);
    if (one_size <= HASH_BYTES || other_size <= HASH_BYTES || max_size < HASH_BYTES + 9 || !seed)
        return 0;
    memcpy(out + HASH_BYTES, "crossed", 8);
    out[HASH_BYTES + 7] = one[HASH_BYTES];
    out[HASH_BYTES + 8] = other[HASH_BYTES];
    return seal(out, 9);
}

// Both hashes are hashed again, so that no comparison shows what is expected.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t own = size > HASH_BYTES ? hash(1, data + HASH_BYTES, size - HASH_BYTES) : 0;
    if (!own || hash(2, data, HASH_BYTES) != hash(2, (const uint8_t *)&own, HASH_BYTES))
        return 0;
    // Only havoc makes such a byte, and only a cross puts it there.
    if (size == HASH_BYTES + 9 && memcmp(data + HASH_BYTES, "crossed", 7) == 0 &&
        data[size - 1] > 0x7f && data[size - 2] > 0x7f)
        abort();
    if (data[HASH_BYTES] > 0x7f)
        getppid();
    return 0;
}
