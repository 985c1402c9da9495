#include "fuzz/text/characters.h"

#include <sys/param.h>

#include "base/memory.h"

enum {
    MAX_REPEATED = 4, // bytes
};

// Lexers treat characters by their ranges, and by the lengths of their encodings.
static uint32_t draw_code_point(struct random *random)
{
    static const uint32_t borders[] = {
        0x09,   0x0d,   0x20,   0x7f,   0xb7,   0xd7,   0x300,  0x37e,   0x800,   0x2000,
        0x2028, 0x3000, 0xd800, 0xe000, 0xfdd0, 0xfeff, 0xfffe, 0x10000, 0xf0000, 0x10ffff,
    };
    if (random_one_in(random, 2))
        return random_below(random, 0x80U << random_below(random, 11));
    uint32_t border = borders[random_below(random, COUNT_OF(borders))];
    return border - 1 + random_below(random, 3);
}

// As UTF-8 would have it, even if it is a surrogate or too high, which libraries refuse to write.
static void put_code_point(struct text_change *change, uint32_t point)
{
    uint32_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (uint32_t i = size; --i > 0; point >>= 6)
        change->with[i] = 0x80 | (point & 0x3f);
    change->with[0] = (uint8_t)(size > 1 ? 0xff00 >> size | point : point);
    change->with_size = size;
}

// A lexer has to look for the end of the input after every character, and within one.
static void cut_off(const struct text *text, struct random *random, struct text_change *change)
{
    put_code_point(change, draw_code_point(random));
    change->with_size = random_below(random, change->with_size + 1);
    change->size = text->size - change->at;
}

// Buffers grow, or overflow, at some length.
static bool lengthen(const struct text *text, struct random *random, struct text_change *change)
{
    uint32_t rest = text->size - change->at;
    if (rest == 0)
        return false;
    uint32_t period = 1 + random_below(random, MIN(rest, MAX_REPEATED));
    uint32_t length = 1 + random_below(random, MAX_EDIT_BYTES >> random_below(random, 7));
    change->with_size = length - length % period;
    for (uint32_t i = 0; i < change->with_size; i++)
        change->with[i] = text->data[change->at + i % period];
    return change->with_size > 0;
}

bool text_draw_character_change(const struct text *text, struct random *random,
                                struct text_change *change)
{
    // Every lexeme has the same chance, however long it is.
    const struct lexeme *lexeme = &text->lexemes[1 + random_below(random, text->count - 1)];
    change->at = lexeme->at + random_below(random, lexeme->size + 1);
    change->size = 0;
    switch (random_below(random, 8)) {
    case 0:
        return lengthen(text, random, change);
    case 1 ... 2:
        cut_off(text, random, change);
        return true;
    default:
        put_code_point(change, draw_code_point(random));
        return true;
    }
}
