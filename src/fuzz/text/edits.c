#include "fuzz/text/edits.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/printable.h"

enum {
    MAX_TRIES = 16,
    MAX_UNITS = 8, // in a phrase
};

// Lexemes of some text.
struct piece {
    const struct text *text;
    uint32_t first, end;
};

static uint32_t draw(const struct sources *sources, uint32_t limit)
{
    return random_below(sources->random, limit);
}

static struct input bytes_of(struct piece piece)
{
    return text_span(piece.text, piece.first, piece.end);
}

static bool put(struct text_change *change, struct input bytes)
{
    if (bytes.size > MAX_EDIT_BYTES - change->with_size)
        return false;
    memcpy(change->with + change->with_size, bytes.data, bytes.size);
    change->with_size += bytes.size;
    return true;
}

static bool put_string(struct text_change *change, const char *string)
{
    return put(change, (struct input){(const uint8_t *)string, (uint32_t)strlen(string)});
}

static bool put_piece(struct text_change *change, struct piece piece)
{
    return piece.first != NO_LEXEME && put(change, bytes_of(piece));
}

// Makes the piece what the change replaces.
static bool aim(struct text_change *change, struct piece piece)
{
    if (piece.first == NO_LEXEME)
        return false;
    change->at = piece.text->lexemes[piece.first].at;
    change->size = bytes_of(piece).size;
    return true;
}

static uint32_t draw_lexeme(const struct text *text, const struct sources *sources)
{
    return 1 + draw(sources, text->count - 1);
}

static struct piece find_kind(const struct text *text, const struct sources *sources,
                              enum lexeme_kind kind)
{
    for (int i = 0; i < MAX_TRIES; i++) {
        uint32_t index = draw_lexeme(text, sources);
        if (text->lexemes[index].kind == kind)
            return (struct piece){text, index, index + 1};
    }
    return (struct piece){0};
}

// A term that starts within these lexemes; or at times only its first value.
static struct piece find_term_in(struct piece whole, const struct sources *sources)
{
    const struct text *text = whole.text;
    for (int i = 0; i < MAX_TRIES && whole.first < whole.end; i++) {
        uint32_t index = whole.first + draw(sources, whole.end - whole.first);
        if (text_starts_term(text, index))
            return (struct piece){text, index,
                                  draw(sources, 4) || text->lexemes[index].key == '.'
                                      ? text_term_end(text, index)
                                      : text->lexemes[index].next};
    }
    return (struct piece){0};
}

static struct piece find_term(const struct text *text, const struct sources *sources)
{
    return find_term_in((struct piece){text, 1, text->count - 1}, sources);
}

static struct piece find_item(const struct text *text, const struct sources *sources,
                              bool is_statement)
{
    for (int i = 0; i < MAX_TRIES; i++) {
        uint32_t index = draw_lexeme(text, sources);
        uint32_t before = text->lexemes[index - 1].key;
        if (text_starts_item(text, index) &&
            (!is_statement || before == ';' || before == '\n' || before == '{'))
            return (struct piece){text, index, text_item_end(text, index, is_statement)};
    }
    return (struct piece){0};
}

static struct piece take(const struct fragments *stock, enum role role,
                         const struct sources *sources)
{
    const struct text *text = &stock->text;
    uint32_t first = fragments_draw(stock, role, sources->random);
    if (first == NO_LEXEME)
        return (struct piece){0};
    uint32_t end = role == ROLE_TERM        ? text_term_end(text, first)
                   : role == ROLE_STATEMENT ? text_item_end(text, first, true)
                                            : first + 1;
    return (struct piece){text, first, end};
}

// Most of the constants are messages, so they get a lesser share.
static const struct fragments *draw_stock(const struct sources *sources)
{
    return draw(sources, 8) ? sources->learnt : sources->constants;
}

// Moves on by up to so many units.
static uint32_t skip_units(const struct text *text, uint32_t index, uint32_t count)
{
    for (; count > 0 && !ends_units(&text->lexemes[index]); count--)
        index = text->lexemes[index].next;
    return index;
}

static bool put_token(struct text_change *change, const struct sources *sources)
{
    const struct dictionary *dictionary = sources->dictionary;
    if (!dictionary || !dictionary->count)
        return false;
    const struct token *token = &dictionary->tokens[draw(sources, (uint32_t)dictionary->count)];
    struct input bytes = {token->bytes, token->size};
    return looks_like_text(bytes) && put(change, bytes);
}

static bool put_word(struct text_change *change, const struct sources *sources)
{
    switch (draw(sources, 8)) {
    case 0:
        return put_token(change, sources);
    case 1 ... 3:
        return put_piece(change, take(sources->learnt, ROLE_WORD, sources));
    default:
        return put_piece(change, take(sources->constants, ROLE_WORD, sources));
    }
}

// Names of one kind, such as those of built-in functions, lie together in the target's files.
static bool replace_word(const struct text *text, const struct sources *sources,
                         struct text_change *change)
{
    struct piece word = find_kind(text, sources, LEXEME_WORD);
    if (!aim(change, word))
        return false;
    uint32_t near =
        fragments_draw_near(sources->constants, text->lexemes[word.first].key, sources->random);
    if (near != NO_LEXEME && draw(sources, 2))
        return put_piece(change, (struct piece){&sources->constants->text, near, near + 1});
    return put_word(change, sources);
}

static bool put_number(struct text_change *change, const struct sources *sources)
{
    static const char *const numbers[] = {
        "0",          "1",          "2",           "3",
        "-1",         "-2",         "10",          "36",
        "100",        "255",        "256",         "65536",
        "2147483647", "4294967296", "-2147483648", "9223372036854775807",
        "0.5",        "-0.0",       "1e21",        "-9223372036854775808",
        "1e308",      "1e999",      "1e-7",        "0x10",
    };
    return put_string(change, numbers[draw(sources, COUNT_OF(numbers))]);
}

static bool put_term(struct text_change *change, const struct text *text,
                     const struct sources *sources)
{
    switch (draw(sources, 8)) {
    case 0:
        return put_number(change, sources);
    case 1:
        return put_piece(change, take(sources->learnt, ROLE_STRING, sources));
    case 2 ... 3:
        return put_piece(change, find_term(text, sources));
    default:
        return put_piece(change, take(draw_stock(sources), ROLE_TERM, sources));
    }
}

static bool replace_term(const struct text *text, const struct sources *sources,
                         struct text_change *change)
{
    return aim(change, find_term(text, sources)) && put_term(change, text, sources);
}

// Grimoire's recursive replacement: the term takes the place of one within another.
static bool nest_term(const struct text *text, const struct sources *sources,
                      struct text_change *change)
{
    struct piece term = find_term(text, sources);
    if (!aim(change, term))
        return false;
    if (draw(sources, 4) == 0)
        return put_word(change, sources) && put_string(change, "(") && put_piece(change, term) &&
               put_string(change, ")");
    struct piece outer = take(draw_stock(sources), ROLE_TERM, sources);
    struct piece hole = find_term_in(outer, sources);
    if (hole.first == NO_LEXEME || hole.end > outer.end ||
        bytes_of(hole).size == bytes_of(outer).size)
        return false;
    struct input all = bytes_of(outer), gap = bytes_of(hole);
    uint32_t before = (uint32_t)(gap.data - all.data);
    return put(change, (struct input){all.data, before}) && put_piece(change, term) &&
           put(change, (struct input){gap.data + gap.size, all.size - before - gap.size});
}

static bool extend_term(const struct text *text, const struct sources *sources,
                        struct text_change *change)
{
    struct piece term = find_term(text, sources);
    if (!aim(change, term) || !put_piece(change, term))
        return false;
    switch (draw(sources, 8)) {
    case 0 ... 1:
        return put_string(change, ",") && put_term(change, text, sources);
    case 2:
        return put_string(change, ".") && put_word(change, sources) &&
               (draw(sources, 2) || (put_string(change, "(") && put_term(change, text, sources) &&
                                     put_string(change, ")")));
    case 3:
        return put_string(change, " ") && put_word(change, sources) &&
               (draw(sources, 2) || (put_string(change, " ") && put_term(change, text, sources)));
    default:
        break;
    }
    struct piece rest = take(draw_stock(sources), ROLE_AFTER_TERM, sources);
    if (rest.first == NO_LEXEME)
        return false;
    rest.end = rest.text->lexemes[rest.first].next;
    for (int i = 0; i < MAX_UNITS && !ends_units(&rest.text->lexemes[rest.end]) &&
                    rest.text->lexemes[rest.end].kind != LEXEME_SEPARATOR;
         i++) {
        bool is_term = text_starts_term(rest.text, rest.end);
        rest.end = is_term ? text_term_end(rest.text, rest.end) : rest.text->lexemes[rest.end].next;
        if (is_term && draw(sources, 2))
            break;
    }
    return put_string(change, " ") && put_piece(change, rest);
}

// What a parser has taken between two lexemes, it is likely to take between the same two again.
static bool swap_phrase(const struct text *text, const struct sources *sources,
                        struct text_change *change)
{
    const struct fragments *stock = draw_stock(sources);
    uint32_t first = draw_lexeme(text, sources);
    uint32_t end = skip_units(text, first, draw(sources, 1 + draw(sources, MAX_UNITS)));
    const struct lexeme *lexemes = stock->text.lexemes;
    for (int i = 0; i < MAX_TRIES; i++) {
        uint32_t from = fragments_draw_after(stock, text->lexemes[first - 1].key, sources->random);
        for (uint32_t to = from, units = 0;
             from != NO_LEXEME && units < 2 * MAX_UNITS && !ends_units(&lexemes[to]); units++) {
            to = lexemes[to].next;
            if (lexemes[to].key == text->lexemes[end].key)
                return aim(change, (struct piece){text, first, end}) &&
                       put_piece(change, (struct piece){&stock->text, from, to});
        }
    }
    return false;
}

// Goes on from a lexeme as another text has, to the end of the item.
static bool swap_tail(const struct text *text, const struct sources *sources,
                      struct text_change *change)
{
    const struct fragments *stock = draw_stock(sources);
    uint32_t first = draw_lexeme(text, sources);
    uint32_t from = fragments_draw_after(stock, text->lexemes[first - 1].key, sources->random);
    if (from == NO_LEXEME)
        return false;
    struct piece old = {text, first, first}, new = {&stock->text, from, from};
    if (draw(sources, 2)) {
        new.end = skip_units(new.text, from, 1 + draw(sources, 3));
        old.end = skip_units(text, first, draw(sources, 3));
    } else {
        new.end = text_item_end(new.text, from, true);
        old.end = text_item_end(text, first, true);
    }
    return aim(change, old) && put_piece(change, new);
}

// Grimoire's input extension.
static bool add_statement(const struct text *text, const struct sources *sources,
                          struct text_change *change)
{
    struct piece place = find_item(text, sources, true);
    struct piece new = draw(sources, 8) ? take(draw_stock(sources), ROLE_STATEMENT, sources)
                                        : find_item(text, sources, true);
    const char *separator = memchr(text->data, ';', text->size) ? ";\n" : "\n";
    if (place.first == NO_LEXEME || draw(sources, 2)) {
        change->at = text->size;
        change->size = 0;
        if (text->lexemes[text->count - 2].kind != LEXEME_SEPARATOR)
            put_string(change, separator);
    } else {
        aim(change, (struct piece){text, place.first, place.first});
    }
    return put_piece(change, new) && (new.text->lexemes[new.end - 1].kind == LEXEME_SEPARATOR ||
                                      put_string(change, separator));
}

static bool delete_or_repeat(const struct text *text, const struct sources *sources,
                             struct text_change *change)
{
    uint32_t first = draw_lexeme(text, sources);
    struct piece piece = {text, first, skip_units(text, first, 1 + draw(sources, 3))};
    if (draw(sources, 2))
        piece = find_item(text, sources, draw(sources, 2));
    if (!aim(change, piece))
        return false;
    for (uint32_t times = draw(sources, 2) ? 0 : 2U << draw(sources, 1 + draw(sources, 6));
         times > 0 && put_piece(change, piece) && put_string(change, " ");)
        times--;
    return true;
}

static bool put_punctuation(struct text_change *change, const struct sources *sources)
{
    static const char marks[] = "!#%&*+-./:<=>?@\\^|~";
    bool ok = true;
    for (uint32_t count = 1 + draw(sources, 1 + draw(sources, 3)); count > 0; count--)
        ok &= put(change,
                  (struct input){(const uint8_t *)marks + draw(sources, sizeof marks - 1), 1});
    return ok;
}

static bool replace_operator(const struct text *text, const struct sources *sources,
                             struct text_change *change)
{
    struct piece old = find_kind(text, sources, LEXEME_OPERATOR);
    if (draw(sources, 4) == 0) {
        old = find_term(text, sources);
        old.end = old.first;
    }
    if (!aim(change, old))
        return false;
    switch (draw(sources, 4)) {
    case 0:
        return put_punctuation(change, sources);
    case 1:
        return put_word(change, sources);
    default:
        return put_piece(change, take(draw_stock(sources), ROLE_OPERATOR, sources));
    }
}

// A string often holds a small language of its own, such as a format or a pattern.
static bool edit_string(const struct text *text, const struct sources *sources,
                        struct text_change *change)
{
    if (!aim(change, find_kind(text, sources, LEXEME_STRING)))
        return false;
    uint32_t length = change->size - 2, skipped = draw(sources, 3) ? draw(sources, length + 1) : 0;
    change->at += 1 + skipped;
    change->size = draw(sources, 2) ? length - skipped : 0;
    switch (draw(sources, 6)) {
    case 0:
        return put_number(change, sources);
    case 1 ... 2:
        return put_word(change, sources);
    case 3:
        return put_piece(change, take(sources->constants, ROLE_STATEMENT, sources));
    default:
        return put_punctuation(change, sources) &&
               put(change, (struct input){&(uint8_t){(uint8_t)('0' + draw(sources, 'z' - '0' + 1))},
                                          draw(sources, 2)});
    }
}

bool text_draw_change(const struct text *text, const struct sources *sources,
                      struct text_change *change)
{
    // The first two find twice as much as the others.
    static bool (*const operators[])(const struct text *, const struct sources *,
                                     struct text_change *) = {
        replace_word, replace_word, replace_term,  replace_term,     nest_term,        extend_term,
        swap_phrase,  swap_tail,    add_statement, delete_or_repeat, replace_operator, edit_string,
    };
    change->with_size = 0;
    return operators[draw(sources, COUNT_OF(operators))](text, sources, change);
}
