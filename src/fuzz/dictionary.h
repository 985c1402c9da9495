// Tokens for the mutators, in AFL's dictionary format.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/log.h"

enum {
    TOKEN_MAX_SIZE = 128 // bytes, as in AFL++
};

struct token {
    uint32_t size; // at least 1
    uint8_t bytes[TOKEN_MAX_SIZE];
};

// A zeroed struct is an empty dictionary.
struct dictionary {
    struct token *tokens;
    size_t count, capacity;
};

void dictionary_add(struct dictionary *dictionary, const struct token *token);

// Adds the tokens of `-x FILE`, `-x FILE@LEVEL` or `-x FOLDER`. A file may be compressed with gzip.
// In a folder, *.dict and *.dict.gz are dictionaries, and any other file is one token. A bad line
// or token is named in the log and skipped. A path that cannot be read, or that holds no token, is
// an error.
bool dictionary_load(struct dictionary *dictionary, const char *argument, const struct log *log,
                     struct error *error);

// Adds the tokens up to `level` from the text of a dictionary file, which the log calls `name`.
void dictionary_parse(struct dictionary *dictionary, const char *name, const uint8_t *text,
                      size_t size, unsigned long level, const struct log *log);

void dictionary_close(struct dictionary *dictionary);
