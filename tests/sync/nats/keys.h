// NATS keys and the tokens that they sign, made apart from the product's own code.
#pragma once

#include <stdint.h>

struct key {
    uint8_t secret[32];
    char seed[64], public_key[64];
};

// `role` is O for an operator, A for an account or U for a user. A number always gives one key.
struct key key_make(char role, uint8_t number);

// A JWT about `subject` with these NATS claims. The caller frees it.
char *key_sign(const struct key *issuer, const struct key *subject, const char *claims);
