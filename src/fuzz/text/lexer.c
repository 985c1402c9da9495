#include "fuzz/text/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    MAX_OPERATOR = 3,  // characters
    MAX_NESTING = 64,  // of brackets that find their partners
    MAX_ELEMENT = 256, // lexemes between two tags that do
};

static bool is_in_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

static bool is_among(uint8_t byte, const char *set)
{
    return byte && strchr(set, byte);
}

static uint32_t measure_word(struct input rest)
{
    bool is_number = isdigit(rest.data[0]);
    uint32_t size = 1;
    while (size < rest.size &&
           (is_in_word(rest.data[size]) || (is_number && rest.data[size] == '.')))
        size++;
    return size;
}

// 0 unless it ends on its line.
static uint32_t measure_string(struct input rest)
{
    for (uint32_t i = 1; i < rest.size && rest.data[i] != '\n'; i += rest.data[i] == '\\' ? 2 : 1)
        if (rest.data[i] == rest.data[0])
            return i + 1;
    return 0;
}

// Tags may touch each other, and their text.
static bool continues_operator(uint8_t last, uint8_t byte)
{
    if (!ispunct(byte) || is_among(byte, "()[]{}\"'`,;_$"))
        return false;
    return byte == '<' ? last == '<' : last != '>' || byte == '>' || byte == '=';
}

static struct lexeme scan(struct input rest)
{
    uint8_t first = rest.data[0];
    if (is_in_word(first))
        return (struct lexeme){.size = measure_word(rest),
                               .kind = isdigit(first) ? LEXEME_NUMBER : LEXEME_WORD};
    uint32_t size = is_among(first, "\"'`") ? measure_string(rest) : 0;
    if (size)
        return (struct lexeme){.size = size, .kind = LEXEME_STRING};
    if (is_among(first, ",;\n"))
        return (struct lexeme){.size = 1, .kind = LEXEME_SEPARATOR};
    size = 1;
    while (!is_among(first, "()[]{}") && size < MIN(rest.size, MAX_OPERATOR) &&
           continues_operator(rest.data[size - 1], rest.data[size]))
        size++;
    return (struct lexeme){.size = size, .kind = LEXEME_OPERATOR};
}

// A single character is its own key, and a boundary has that of a line feed.
static uint32_t key_of(struct lexeme lexeme, const uint8_t *bytes)
{
    if (lexeme.kind == LEXEME_BOUNDARY)
        return '\n';
    if (lexeme.kind == LEXEME_NUMBER || lexeme.kind == LEXEME_STRING)
        return lexeme.kind == LEXEME_NUMBER ? '0' : '"';
    uint32_t key = 0;
    for (uint32_t i = 0; i < lexeme.size; i++)
        key = key * 0x01000193 + (uint32_t)tolower(bytes[i]);
    return key;
}

static void add_lexeme(struct text *text, struct lexeme lexeme, uint32_t at)
{
    lexeme.at = at;
    lexeme.next = text->count + 1;
    lexeme.key = key_of(lexeme, text->data + at);
    RESERVE(text->lexemes, text->lexeme_capacity, (size_t)text->count + 1);
    text->lexemes[text->count++] = lexeme;
}

static void pair(struct text *text, uint32_t open, uint32_t close, uint32_t end)
{
    text->lexemes[open].kind = LEXEME_OPEN;
    text->lexemes[open].next = end;
    text->lexemes[close].kind = LEXEME_CLOSE;
}

static bool reads(const struct text *text, uint32_t index, const char *characters)
{
    const struct lexeme *lexeme = &text->lexemes[index];
    return lexeme->kind == LEXEME_OPERATOR && lexeme->size == strlen(characters) &&
           memcmp(text->data + lexeme->at, characters, lexeme->size) == 0;
}

// Pairs `/>` or `</name>` with the `<name` that it ends.
static void pair_tag(struct text *text, uint32_t first, uint32_t close)
{
    const struct lexeme *lexemes = text->lexemes;
    bool is_empty = reads(text, close, "/>");
    if (!is_empty && !(reads(text, close, "</") && lexemes[close + 1].kind == LEXEME_WORD &&
                       reads(text, close + 2, ">")))
        return;
    for (uint32_t open = close; open-- > first && close - open < MAX_ELEMENT;)
        if (reads(text, open, "<") &&
            (is_empty || lexemes[open + 1].key == lexemes[close + 1].key)) {
            pair(text, open, close, close + (is_empty ? 1 : 3));
            return;
        }
}

static void pair_brackets(struct text *text, uint32_t first)
{
    uint32_t opened[MAX_NESTING], depth = 0;
    for (uint32_t i = first; i < text->count; i++) {
        if (text->lexemes[i].kind != LEXEME_OPERATOR)
            continue;
        uint32_t key = text->lexemes[i].key, partner = key == ')' ? '(' : key - 2;
        if (key == '(' || key == '[' || key == '{') {
            if (depth < MAX_NESTING)
                opened[depth++] = i;
        } else if (key == ')' || key == ']' || key == '}') {
            if (depth && text->lexemes[opened[depth - 1]].key == partner)
                pair(text, opened[--depth], i, i + 1);
        } else if (text->lexemes[i].size == 2) {
            pair_tag(text, first, i);
        }
    }
}

static void lex_from(struct text *text, uint32_t at)
{
    uint32_t first = text->count;
    add_lexeme(text, (struct lexeme){.kind = LEXEME_BOUNDARY}, at);
    while (at < text->size) {
        uint8_t byte = text->data[at];
        if (byte == ' ' || byte == '\t' || byte == '\r') {
            at++;
            continue;
        }
        struct lexeme lexeme = scan((struct input){text->data + at, text->size - at});
        add_lexeme(text, lexeme, at);
        at += lexeme.size;
    }
    add_lexeme(text, (struct lexeme){.kind = LEXEME_BOUNDARY}, at);
    pair_brackets(text, first);
}

static void add_bytes(struct text *text, struct input bytes)
{
    RESERVE(text->data, text->capacity, (size_t)text->size + bytes.size + 1);
    if (bytes.size)
        memcpy(text->data + text->size, bytes.data, bytes.size);
    text->size += bytes.size;
}

static void add_apart(struct text *text, struct input bytes)
{
    if (text->size && bytes.size && is_in_word(text->data[text->size - 1]) &&
        is_in_word(bytes.data[0]))
        add_bytes(text, (struct input){(const uint8_t *)" ", 1});
    add_bytes(text, bytes);
}

void text_append(struct text *text, struct input input)
{
    add_bytes(text, input);
    lex_from(text, text->size - input.size);
}

void text_set(struct text *text, struct input input)
{
    text->size = text->count = 0;
    text_append(text, input);
}

void text_edit(struct text *text, const struct text *old, uint32_t at, uint32_t size,
               struct input with)
{
    text->size = text->count = 0;
    add_bytes(text, (struct input){old->data, at});
    add_apart(text, with);
    add_apart(text, (struct input){old->data + at + size, old->size - at - size});
    lex_from(text, 0);
}

void text_close(struct text *text)
{
    free(text->data);
    free(text->lexemes);
}

struct input text_span(const struct text *text, uint32_t first, uint32_t end)
{
    uint32_t at = text->lexemes[first].at;
    const struct lexeme *last = &text->lexemes[end - 1];
    return (struct input){text->data + at, end > first ? last->at + last->size - at : 0};
}

static bool is_value(const struct lexeme *lexeme)
{
    return lexeme->kind == LEXEME_WORD || lexeme->kind == LEXEME_NUMBER ||
           lexeme->kind == LEXEME_STRING;
}

static bool touches_next(const struct lexeme *lexeme)
{
    return lexeme->at + lexeme->size == lexeme[1].at;
}

// Whether it goes on with a term that ends just before it.
static bool is_suffix(const struct lexeme *lexeme)
{
    const struct lexeme *before = lexeme - 1;
    if (!touches_next(before))
        return false;
    if (lexeme->kind == LEXEME_WORD)
        return before->key == '.';
    if (lexeme->key == '.')
        return lexeme[1].kind == LEXEME_WORD && touches_next(lexeme) &&
               (is_value(before) || before->kind == LEXEME_CLOSE);
    return lexeme->kind == LEXEME_OPEN && (lexeme->key == '(' || lexeme->key == '[') &&
           (is_value(before) || before->kind == LEXEME_CLOSE);
}

// A word before another value is more likely a keyword.
bool text_starts_term(const struct text *text, uint32_t index)
{
    const struct lexeme *lexeme = &text->lexemes[index];
    if (lexeme->kind == LEXEME_BOUNDARY || is_suffix(lexeme))
        return false;
    if (lexeme->key == '.')
        return lexeme[1].kind == LEXEME_WORD && touches_next(lexeme);
    if (lexeme->kind == LEXEME_WORD)
        return !is_value(lexeme + 1);
    return is_value(lexeme) || lexeme->kind == LEXEME_OPEN;
}

uint32_t text_term_end(const struct text *text, uint32_t index)
{
    do
        index = text->lexemes[index].next;
    while (is_suffix(&text->lexemes[index]));
    return index;
}

bool text_starts_item(const struct text *text, uint32_t index)
{
    const struct lexeme *lexeme = &text->lexemes[index];
    if (ends_units(lexeme) || lexeme->kind == LEXEME_SEPARATOR)
        return false;
    enum lexeme_kind before = lexeme[-1].kind;
    return before == LEXEME_BOUNDARY || before == LEXEME_SEPARATOR || before == LEXEME_OPEN;
}

uint32_t text_item_end(const struct text *text, uint32_t index, bool is_statement)
{
    const struct lexeme *lexemes = text->lexemes;
    while (!ends_units(&lexemes[index]) &&
           (lexemes[index].kind != LEXEME_SEPARATOR || (is_statement && lexemes[index].key == ',')))
        index = lexemes[index].next;
    while (lexemes[index].kind == LEXEME_SEPARATOR)
        index++;
    return index;
}
