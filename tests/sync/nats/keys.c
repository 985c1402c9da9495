#include "keys.h"

#include <criterion/criterion.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static void spell(const uint8_t *bytes, size_t size, unsigned width, const char *digits, char *text)
{
    unsigned pending = 0, bits = 0, mask = (1U << width) - 1;
    for (size_t i = 0; i < size; i++) {
        pending = pending << 8 | bytes[i];
        for (bits += 8; bits >= width; bits -= width)
            *text++ = digits[pending >> (bits - width) & mask];
    }
    if (bits)
        *text++ = digits[pending << (width - bits) & mask];
    *text = 0;
}

// `bytes` has room for the CRC.
static void spell_key(uint8_t *bytes, size_t size, char *text)
{
    uint16_t crc = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned x = (unsigned)(crc >> 8 ^ bytes[i]);
        x ^= x >> 4;
        crc = (uint16_t)((unsigned)crc << 8 ^ x << 12 ^ x << 5 ^ x);
    }
    memcpy(bytes + size, &crc, sizeof crc);
    spell(bytes, size + sizeof crc, 5, LETTERS "234567", text);
}

static char *base64(const void *bytes, size_t size)
{
    char *text = allocate(2 * size + 1, 1);
    spell(bytes, size, 6, LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_", text);
    return text;
}

static EVP_PKEY *pair_of(const struct key *key)
{
    return EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, key->secret, sizeof key->secret);
}

struct key key_make(char role, uint8_t number)
{
    struct key key;
    memset(key.secret, number, sizeof key.secret);
    uint8_t prefix = (uint8_t)((role - 'A') << 3);
    uint8_t seed[36] = {(uint8_t)(('S' - 'A') << 3 | prefix >> 5), (uint8_t)(prefix << 3)};
    memcpy(seed + 2, key.secret, sizeof key.secret);
    spell_key(seed, 34, key.seed);

    uint8_t public_key[35] = {prefix};
    EVP_PKEY *pair = pair_of(&key);
    cr_assert(EVP_PKEY_get_raw_public_key(pair, public_key + 1, &(size_t){32}));
    EVP_PKEY_free(pair);
    spell_key(public_key, 33, key.public_key);
    return key;
}

char *key_sign(const struct key *issuer, const struct key *subject, const char *claims)
{
    static const char header[] = "{\"typ\":\"JWT\",\"alg\":\"ed25519-nkey\"}";
    char *body = format_string("{\"iss\":\"%s\",\"sub\":\"%s\",\"nats\":{\"version\":2,%s}}",
                               issuer->public_key, subject->public_key, claims);
    char *parts[3] = {base64(header, strlen(header)), base64(body, strlen(body))};
    char *message = format_string("%s.%s", parts[0], parts[1]);

    uint8_t signature[64];
    EVP_PKEY *pair = pair_of(issuer);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    cr_assert(EVP_DigestSignInit(context, NULL, NULL, NULL, pair) &&
              EVP_DigestSign(context, signature, &(size_t){sizeof signature}, (uint8_t *)message,
                             strlen(message)));
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(pair);
    parts[2] = base64(signature, sizeof signature);

    char *token = format_string("%s.%s", message, parts[2]);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i]);
    free(message);
    free(body);
    return token;
}
