#include "fuzz/i2s/autodict.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/busy_modules.h"
#include "fuzz/i2s/strings.h"
#include "model/constants.h"

enum {
    MAX_TOKENS = 4096, // in each set; beyond it, a random sample
    MIN_TOKEN = 2,     // bytes: havoc finds single ones by itself
    // Shares of the mutants. Operands have been seen to matter; most constants never will.
    USER_SHARE = 4,
    OPERAND_SHARE = 3,
    CONSTANT_SHARE = 1,
};

struct token_set {
    struct dictionary dictionary;
    struct map known; // by hash
};

struct autodict {
    struct token_set constants, operands;
    struct busy_modules modules;
};

static void add_token(struct token_set *token_set, const uint8_t *bytes, size_t size,
                      struct random *random)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = scramble(hash) + bytes[i];
    if (size < MIN_TOKEN || map_get(&token_set->known, hash, size) != MAP_ABSENT)
        return;
    map_put(&token_set->known, hash, size, 0);

    struct dictionary *dictionary = &token_set->dictionary;
    size_t index = dictionary->count < MAX_TOKENS
                       ? dictionary->count++
                       : random_below(random, (uint32_t)token_set->known.count);
    if (index >= MAX_TOKENS)
        return;
    RESERVE(dictionary->tokens, dictionary->capacity, dictionary->count);
    dictionary->tokens[index].size = (uint32_t)size;
    memcpy(dictionary->tokens[index].bytes, bytes, size);
}

struct reading {
    struct token_set *token_set;
    struct random *random;
};

static void add_constant(void *context, const uint8_t *bytes, size_t size)
{
    const struct reading *reading = context;
    add_token(reading->token_set, bytes, size, reading->random);
}

void autodict_read(struct autodict *autodict, const struct round *round)
{
    struct reading reading = {&autodict->constants, round->random};
    for (const struct module *module;
         (module = busy_modules_take(&autodict->modules, &round->runner->setup,
                                     &round->corpus->coverage));)
        image_constants(&module->image, add_constant, &reading);
}

// With no field to show how the input would spell the number, it is noted in each likely way.
// Zero is what a parser of numerals makes of anything else.
static void learn_spellings(struct autodict *autodict, const struct operands *operands,
                            struct random *random)
{
    uint64_t value = side_value(operands, SIDE_RIGHT);
    uint32_t size = value > UINT32_MAX ? 8 : value > UINT16_MAX ? 4 : 2;
    enum encoding last = side_value(operands, SIDE_LEFT) == 0 ? ENCODING_NUMERAL : ENCODING_BIG;
    for (enum encoding encoding = ENCODING_LITTLE; encoding <= last; encoding++) {
        struct field field = {0, encoding == ENCODING_NUMERAL ? 1 : size, encoding, SIDE_LEFT,
                              .radix = 10};
        struct edit edit;
        if (field_assign(&field, operands, value, &edit))
            add_token(&autodict->operands, edit.bytes, edit.size, random);
    }
}

// A parser of decimals makes zero of other text, which leaves no field to find.
static void learn_decimals(struct autodict *autodict, const struct operands *operands,
                           struct random *random)
{
    for (enum side side = SIDE_LEFT; side < variable_sides(operands); side++) {
        struct field field = {.encoding = ENCODING_DECIMAL, .side = side};
        struct edit edits[MAX_SOLUTIONS];
        if (side_value(operands, side) != 0 || sides_are_equal(operands))
            continue;
        for (uint32_t i = field_solve(&field, operands, edits); i-- > 0;)
            add_token(&autodict->operands, edits[i].bytes, edits[i].size, random);
    }
}

// A wide string has most often been converted from a narrow one.
static void learn_string(struct autodict *autodict, const struct operands *operands, enum side side,
                         struct random *random)
{
    struct narrow_string string = string_narrow(operands, side);
    add_token(&autodict->operands, string.bytes, string.length, random);
}

void autodict_learn(struct autodict *autodict, const struct goal *goal, struct random *random)
{
    const struct operands *operands = goal->operands;
    const struct field *field = &goal->fields.items[0];
    if (compares_floats(operands)) {
        learn_decimals(autodict, operands, random);
        return;
    }
    if (compares_bytes(operands)) {
        enum side side = goal->located ? opposite(field->side) : SIDE_RIGHT;
        if (operands->constant || goal->located)
            learn_string(autodict, operands, side, random);
        return;
    }
    uint64_t value = side_value(operands, SIDE_RIGHT);
    if (!expects_magic(operands))
        return;
    struct edit edit;
    if (goal->located && field_assign(field, operands, value, &edit))
        add_token(&autodict->operands, edit.bytes, edit.size, random);
    else
        learn_spellings(autodict, operands, random);
}

static uint32_t share_of(const struct dictionary *dictionary, uint32_t share)
{
    return dictionary && dictionary->count > 0 ? share : 0;
}

const struct dictionary *autodict_draw(const struct autodict *autodict,
                                       const struct dictionary *users, struct random *random)
{
    uint32_t operand_share = share_of(&autodict->operands.dictionary, OPERAND_SHARE);
    uint32_t draw =
        random_below(random, CONSTANT_SHARE + operand_share + share_of(users, USER_SHARE));
    if (draw < operand_share)
        return &autodict->operands.dictionary;
    if (draw < operand_share + CONSTANT_SHARE && autodict->constants.dictionary.count > 0)
        return &autodict->constants.dictionary;
    return users;
}

static void close_token_set(struct token_set *token_set)
{
    dictionary_close(&token_set->dictionary);
    map_close(&token_set->known);
}

struct autodict *autodict_open(void)
{
    struct autodict *autodict = allocate(1, sizeof *autodict);
    autodict->modules.min_edges = 1;
    return autodict;
}

void autodict_close(struct autodict *autodict)
{
    close_token_set(&autodict->constants);
    close_token_set(&autodict->operands);
    busy_modules_close(&autodict->modules);
    free(autodict);
}
