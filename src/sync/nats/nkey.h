// NATS's Ed25519 keys. libnats signs with a seed, but must be told the public key that goes with
// it, and the files that users have hold only the seed.
#pragma once

#include "base/error.h"

enum {
    NKEY_SEED_LENGTH = 58,   // characters
    NKEY_PUBLIC_LENGTH = 56, // likewise
};

struct nkey {
    char seed[NKEY_SEED_LENGTH + 1], public_key[NKEY_PUBLIC_LENGTH + 1];
};

// Takes the first user's seed anywhere in the text.
bool nkey_find(struct nkey *nkey, const char *text);
