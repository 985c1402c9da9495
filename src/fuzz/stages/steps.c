#include "fuzz/stages/steps.h"

#include <string.h>

#include "base/integer.h"
#include "base/memory.h"
#include "fuzz/mutant.h"

// Starts the patch as a copy of the bytes that it will replace.
static bool take_bytes(struct step_site site, uint32_t count, struct patch *patch)
{
    if (count > site.input.size - site.at)
        return false;
    memcpy(patch->bytes, site.input.data + site.at, count);
    patch->size = count;
    return true;
}

// Bits count from the top of the first byte. The variant is the first bit to flip.
static bool flip(const struct step *step, struct step_site site, uint32_t variant,
                 struct patch *patch)
{
    uint32_t end = variant + step->width;
    if (!take_bytes(site, (end + 7) / 8, patch))
        return false;
    for (uint32_t bit = variant; bit < end; bit++)
        patch->bytes[bit / 8] ^= (uint8_t)(0x80 >> bit % 8);
    return true;
}

// Whether the patch changes nothing, or is one of the flips.
static bool is_flip(struct step_site site, const struct patch *patch)
{
    uint64_t change = integer_load(site.input.data + site.at, patch->size, true) ^
                      integer_load(patch->bytes, patch->size, true);
    if (change == 0)
        return true;
    int shift = __builtin_ctzll(change);
    change >>= shift;
    if (change == 0x1 || change == 0x3 || change == 0xf)
        return true;
    return shift % 8 == 0 && (change == 0xff || change == 0xffff || change == 0xffffffff);
}

// Whether the patch only adds a little to one byte.
static bool is_byte_sum(struct step_site site, const struct patch *patch)
{
    uint32_t changed = 0;
    uint8_t difference = 0;
    for (uint32_t i = 0; i < patch->size; i++) {
        if (patch->bytes[i] == site.input.data[site.at + i])
            continue;
        changed++;
        difference = (uint8_t)(patch->bytes[i] - site.input.data[site.at + i]);
    }
    return changed == 1 && (difference <= MAX_ADDEND || difference >= 256 - MAX_ADDEND);
}

// The variants add 1, -1, 2, -2, ..., and then the same in big-endian order.
static bool add(const struct step *step, struct step_site site, uint32_t variant,
                struct patch *patch)
{
    if (!take_bytes(site, step->width, patch))
        return false;
    int32_t magnitude = (int32_t)(variant / 2 % MAX_ADDEND + 1);
    patch->has_value = true;
    patch->value = variant % 2 ? -magnitude : magnitude;
    patch->big_endian = variant >= 2 * MAX_ADDEND;

    uint64_t old = integer_load(patch->bytes, step->width, patch->big_endian);
    uint64_t sum = old + (uint64_t)(int64_t)patch->value;
    integer_store(patch->bytes, step->width, patch->big_endian, sum);
    // A sum that does not carry into the upper half was made at the narrower width.
    bool carries = (old ^ sum) >> (step->width * 4) != 0;
    return (step->width == 1 || carries) && !is_flip(site, patch);
}

static bool set_interesting(const struct step *step, struct step_site site, uint32_t variant,
                            struct patch *patch)
{
    if (!take_bytes(site, step->width, patch))
        return false;
    uint32_t count = interesting_count(step->width);
    patch->has_value = true;
    patch->value = interesting_value(variant % count);
    patch->big_endian = variant >= count;
    integer_store(patch->bytes, step->width, patch->big_endian, (uint64_t)(int64_t)patch->value);

    bool symmetric = patch->value == 0 || patch->value == -1;
    return !(patch->big_endian && symmetric) && !is_flip(site, patch) && !is_byte_sum(site, patch);
}

static bool put_token(const struct step *step, struct step_site site, uint32_t variant,
                      struct patch *patch)
{
    const struct token *token = &site.dictionary->tokens[variant];
    if (!step->inserts && (!take_bytes(site, token->size, patch) ||
                           memcmp(patch->bytes, token->bytes, token->size) == 0))
        return false;
    memcpy(patch->bytes, token->bytes, token->size);
    patch->size = token->size;
    return true;
}

const struct step steps[] = {
    {"flip8", 8, 1, false, flip},
    {"ext_UO", 0, 0, false, put_token},
    {"flip1", 1, 8, false, flip},
    {"flip2", 2, 8, false, flip},
    {"flip4", 4, 8, false, flip},
    {"flip16", 16, 1, false, flip},
    {"flip32", 32, 1, false, flip},
    {"arith8", 1, 2 * MAX_ADDEND, false, add},
    {"arith16", 2, 4 * MAX_ADDEND, false, add},
    {"arith32", 4, 4 * MAX_ADDEND, false, add},
    {"int8", 1, INTERESTING_8, false, set_interesting},
    {"int16", 2, 2 * INTERESTING_16, false, set_interesting},
    {"int32", 4, 2 * INTERESTING_32, false, set_interesting},
    {"ext_UI", 0, 0, true, put_token},
};

const uint32_t step_count = COUNT_OF(steps);

uint32_t step_variants(const struct step *step, const struct dictionary *dictionary)
{
    if (step->variants)
        return step->variants;
    return dictionary ? (uint32_t)dictionary->count : 0;
}
