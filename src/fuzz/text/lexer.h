// Splits text in a language that we do not know into lexemes, by what most languages share.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/input.h"

enum lexeme_kind {
    LEXEME_BOUNDARY, // empty: the start or the end of a text
    LEXEME_WORD,
    LEXEME_NUMBER,
    LEXEME_STRING, // with its quotes
    LEXEME_OPERATOR,
    LEXEME_SEPARATOR, // a comma, a semicolon or a line feed
    LEXEME_OPEN,      // a bracket or a tag that has a partner. One without is an operator
    LEXEME_CLOSE,
};

// A unit is a lexeme, or all from an opening one to its partner.
struct lexeme {
    uint32_t at, size;
    uint32_t next; // the lexeme after its unit
    uint32_t key;  // equal for those that a parser would not tell apart, such as two numbers
    enum lexeme_kind kind;
};

// One text or several, each between two boundaries. A zeroed struct is empty.
struct text {
    uint8_t *data;
    struct lexeme *lexemes;
    uint32_t size, count;
    size_t capacity, lexeme_capacity;
};

// These copy the input, which must lie elsewhere.
void text_set(struct text *text, struct input input);
void text_append(struct text *text, struct input input);

// Makes `text` the single text of `old`, with `size` bytes at `at` replaced. A space keeps words
// from running together.
void text_edit(struct text *text, const struct text *old, uint32_t at, uint32_t size,
               struct input with);

void text_close(struct text *text);

static inline struct input text_input(const struct text *text)
{
    return (struct input){text->data, text->size};
}

// The bytes of the lexemes from `first` up to `end`, without the blanks around them.
struct input text_span(const struct text *text, uint32_t first, uint32_t end);

// Whether no run of units goes on past this lexeme.
static inline bool ends_units(const struct lexeme *lexeme)
{
    return lexeme->kind == LEXEME_BOUNDARY || lexeme->kind == LEXEME_CLOSE;
}

// Whether a term starts here: a value, with the calls, indices and members that follow it.
bool text_starts_term(const struct text *text, uint32_t index);
uint32_t text_term_end(const struct text *text, uint32_t index);

// Whether a statement or an item of a list starts here. It ends after its separator, if it has one.
bool text_starts_item(const struct text *text, uint32_t index);
uint32_t text_item_end(const struct text *text, uint32_t index, bool is_statement);
