#include "sync/nats/nkey.h"

#include <openssl/evp.h>
#include <stdint.h>
#include <string.h>

// A key is base 32 of a prefix, 32 bytes, and a little-endian CRC of those.
enum {
    KEY_BYTES = 32,
    CRC_BYTES = 2,
    SEED_PREFIX_BYTES = 2,
    USER_PREFIX = ('U' - 'A') << 3,
    CRC_POLYNOMIAL = 0x1021, // XMODEM's
};

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

static void append_crc(uint8_t *bytes, size_t size)
{
    unsigned crc = 0;
    for (size_t i = 0; i < size; i++) {
        crc ^= (unsigned)bytes[i] << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc & 0x8000 ? CRC_POLYNOMIAL : 0);
    }
    bytes[size] = (uint8_t)crc;
    bytes[size + 1] = (uint8_t)(crc >> 8);
}

static void decode(const char *text, uint8_t *bytes, size_t size)
{
    for (size_t bit = 0; bit < size * 8; bit++) {
        unsigned digit = (unsigned)(strchr(alphabet, text[bit / 5]) - alphabet);
        bytes[bit / 8] |= (uint8_t)((digit >> (4 - bit % 5) & 1) << (7 - bit % 8));
    }
}

static void encode(const uint8_t *bytes, char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned digit = 0;
        for (size_t bit = i * 5; bit < i * 5 + 5; bit++)
            digit = digit << 1 | ((unsigned)bytes[bit / 8] >> (7 - bit % 8) & 1);
        text[i] = alphabet[digit];
    }
}

static bool derive(struct nkey *nkey, const char *text)
{
    uint8_t seed[SEED_PREFIX_BYTES + KEY_BYTES + CRC_BYTES] = {0}, checked[sizeof seed];
    decode(text, seed, sizeof seed);
    memcpy(checked, seed, sizeof seed);
    append_crc(checked, sizeof seed - CRC_BYTES);
    if (memcmp(checked, seed, sizeof seed) != 0)
        return false;

    uint8_t public_key[1 + KEY_BYTES + CRC_BYTES] = {USER_PREFIX};
    size_t size = KEY_BYTES;
    EVP_PKEY *pair =
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed + SEED_PREFIX_BYTES, KEY_BYTES);
    bool ok = pair && EVP_PKEY_get_raw_public_key(pair, public_key + 1, &size) == 1;
    EVP_PKEY_free(pair);
    append_crc(public_key, 1 + KEY_BYTES);

    *nkey = (struct nkey){0};
    memcpy(nkey->seed, text, NKEY_SEED_LENGTH);
    encode(public_key, nkey->public_key, NKEY_PUBLIC_LENGTH);
    return ok;
}

bool nkey_find(struct nkey *nkey, const char *text)
{
    for (; (text = strstr(text, "SU")); text += strspn(text, alphabet))
        if (strspn(text, alphabet) == NKEY_SEED_LENGTH && derive(nkey, text))
            return true;
    return false;
}
