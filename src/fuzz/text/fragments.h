// A stock of texts to take pieces from, which are found by their role or by what comes before them.
// What is common is not drawn more often for that: each distinct piece is listed once.
#pragma once

#include "base/map.h"
#include "base/random.h"
#include "fuzz/text/lexer.h"

// No piece starts with a text's first boundary.
#define NO_LEXEME 0

enum role {
    ROLE_WORD,
    ROLE_STRING,
    ROLE_OPERATOR,
    ROLE_TERM,
    ROLE_STATEMENT,
    ROLE_AFTER_TERM, // what goes on from a term, such as an operator
    ROLES,
};

struct lexeme_list {
    uint32_t *items;
    size_t count, capacity;
};

// A zeroed struct is empty.
struct fragments {
    struct text text;
    struct lexeme_list roles[ROLES];
    struct lexeme_list *followers; // of each key
    size_t key_capacity;
    struct map keys;   // the index in `followers`
    struct map listed; // a piece's index in its list, by the list and a hash
};

bool fragments_are_full(const struct fragments *fragments);
// Does nothing once the stock is full.
void fragments_add(struct fragments *fragments, struct input input);
void fragments_close(struct fragments *fragments);

bool fragments_have_word(const struct fragments *fragments, uint32_t key);

// These give the first lexeme of a piece in `text`, or NO_LEXEME.
uint32_t fragments_draw(const struct fragments *fragments, enum role role, struct random *random);
uint32_t fragments_draw_after(const struct fragments *fragments, uint32_t key,
                              struct random *random);
// The words that were added just before and after the one with this key, and it too. May be empty.
struct lexeme_list fragments_around(const struct fragments *fragments, uint32_t key,
                                    uint32_t reach);
// A word that was added at about the same time as the one with this key.
uint32_t fragments_draw_near(const struct fragments *fragments, uint32_t key,
                             struct random *random);
