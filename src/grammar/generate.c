#include "grammar/generate.h"

#include <sys/param.h>

enum {
    FREE_NODES = 256,    // after which every subtree is as low as it can be
    MAX_NODES = 1 << 16, // even the lowest tree may be exponentially wide
};

struct generator {
    const struct grammar *grammar;
    struct random *random;
    struct derivation *out;
    uint32_t nodes;
};

static const struct rule *draw_rule(const struct symbol *symbol, uint32_t height,
                                    struct random *random)
{
    for (;;) {
        const struct rule *rule =
            &symbol->rules[random_below(random, (uint32_t)symbol->rule_count)];
        if (rule->height <= height)
            return rule;
    }
}

static bool put(struct derivation *out, uint8_t byte)
{
    if (out->size == out->capacity)
        return false;
    out->data[out->size++] = byte;
    return true;
}

static bool expand(struct generator *generator, uint32_t index, uint32_t height)
{
    const struct grammar *grammar = generator->grammar;
    const struct symbol *symbol = &grammar->symbols[index];
    height = ++generator->nodes > FREE_NODES ? symbol->height : MAX(height, symbol->height);
    const struct rule *rule = draw_rule(symbol, height, generator->random);
    bool ok = generator->nodes <= MAX_NODES;
    for (const struct element *at = &grammar->elements[rule->start]; ok && at->value != END_OF_RULE;
         at++)
        ok = at->value >= FIRST_SYMBOL ? expand(generator, at->value - FIRST_SYMBOL, height - 1)
                                       : put(generator->out, (uint8_t)at->value);
    return ok;
}

bool grammar_generate(const struct grammar *grammar, uint32_t symbol, uint32_t height,
                      struct random *random, struct derivation *out)
{
    return expand(&(struct generator){grammar, random, out, 0}, symbol, height);
}
