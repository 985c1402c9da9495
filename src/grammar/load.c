#include "grammar/load.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum {
    MAX_FILE_SIZE = 16 << 20
};

extern const char grammar_json[], grammar_xml[], grammar_sql[], grammar_javascript[];

const struct built_in_grammar built_in_grammars[BUILT_IN_GRAMMARS] = {
    {"json", grammar_json},
    {"xml", grammar_xml},
    {"sql", grammar_sql},
    {"javascript", grammar_javascript},
};

// Grammar-Mutator: {"<symbol>": [["text", "<symbol>"], ...], ...}

static bool looks_like_symbol(const char *text, size_t length)
{
    return length > 2 && text[0] == '<' && text[length - 1] == '>' &&
           strspn(text + 1, NAME_CHARACTERS) == length - 2;
}

static bool fits_latin_1(const uint8_t *utf8, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (utf8[i] > 0xc3)
            return false;
    return true;
}

// Grammar-Mutator writes Latin-1, so that \u0080 to \u00ff stand for single bytes.
static void add_text(struct grammar *grammar, uint32_t symbol, const uint8_t *utf8, size_t length)
{
    bool is_latin_1 = fits_latin_1(utf8, length);
    for (size_t i = 0; i < length; i++) {
        uint32_t byte = utf8[i];
        if (is_latin_1 && byte >= 0x80)
            byte = (byte & 0x03) << 6 | (utf8[++i] & 0x3fU);
        grammar_add_element(grammar, symbol, byte);
    }
}

static bool read_token(struct grammar *grammar, uint32_t symbol, const json_t *token,
                       struct error *error)
{
    const char *text = json_string_value(token);
    size_t length = json_string_length(token);
    if (!text)
        return fail(error, "it holds something other than a string; put that in quotes");
    uint32_t child = grammar_find(grammar, text, length);
    if (child != MAP_ABSENT) {
        grammar_add_element(grammar, symbol, FIRST_SYMBOL + child);
        return true;
    }
    if (looks_like_symbol(text, length))
        return fail(error, "%s is undefined; define it, or write \"<\", \"%s\" for that text", text,
                    text + 1);
    add_text(grammar, symbol, (const uint8_t *)text, length);
    return true;
}

static bool read_tokens(struct grammar *grammar, uint32_t symbol, const json_t *tokens,
                        struct error *error)
{
    if (!json_is_array(tokens))
        return fail(error, "it is not a list; write it as [\"text\", \"<symbol>\"]");
    grammar_begin_rule(grammar, symbol);
    for (size_t i = 0; i < json_array_size(tokens); i++)
        if (!read_token(grammar, symbol, json_array_get(tokens, i), error))
            return false;
    grammar_add_element(grammar, symbol, END_OF_RULE);
    return true;
}

static bool read_grammar_mutator(struct grammar *grammar, json_t *root, struct error *error)
{
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
        grammar_define(grammar, json_object_iter_key(at), strlen(json_object_iter_key(at)));
    for (uint32_t symbol = 0; symbol < grammar->symbol_count; symbol++) {
        const char *name = grammar->symbols[symbol].name;
        const json_t *rules = json_object_get(root, name);
        if (!json_array_size(rules))
            return fail(error, "%s has no list of rules; give it one, such as [[\"text\"]]", name);
        for (size_t i = 0; i < json_array_size(rules); i++)
            if (!read_tokens(grammar, symbol, json_array_get(rules, i), error))
                return fail(error, "rule %zu of %s: %s", i + 1, name, error->message);
        if (strcasecmp(name, "<start>") == 0)
            grammar->start = symbol;
    }
    return true;
}

// Nautilus: [["SYMBOL", "text {SYMBOL} \\{"], ...]

// Steps over {NAME} or {NAME:label}.
static bool read_reference(struct grammar *grammar, uint32_t symbol, const char **text,
                           struct error *error)
{
    const char *name = *text + 1;
    size_t length = strspn(name, NAME_CHARACTERS);
    const char *end = name + length;
    if (*end == ':')
        end += 1 + strspn(end + 1, NAME_CHARACTERS);
    if (!length || *end != '}')
        return fail(error, "a { begins no {SYMBOL}; write \\\\{ for the brace itself");
    uint32_t child = grammar_find(grammar, name, length);
    if (child == MAP_ABSENT)
        return fail(error, "{%.*s} is undefined; give it a rule", (int)length, name);
    grammar_add_element(grammar, symbol, FIRST_SYMBOL + child);
    *text = end + 1;
    return true;
}

static bool read_format(struct grammar *grammar, uint32_t symbol, const json_t *format,
                        struct error *error)
{
    grammar_begin_rule(grammar, symbol);
    const char *text = json_string_value(format), *end = text + json_string_length(format);
    while (text < end) {
        if (*text != '{') {
            text += text[0] == '\\' && (text[1] == '{' || text[1] == '}');
            grammar_add_element(grammar, symbol, (uint8_t)*text++);
        } else if (!read_reference(grammar, symbol, &text, error)) {
            return false;
        }
    }
    grammar_add_element(grammar, symbol, END_OF_RULE);
    return true;
}

static uint32_t define_owner(struct grammar *grammar, const json_t *pair)
{
    const json_t *name = json_array_get(pair, 0);
    return grammar_define(grammar, json_string_value(name), json_string_length(name));
}

static bool read_nautilus(struct grammar *grammar, const json_t *root, struct error *error)
{
    for (size_t i = 0; i < json_array_size(root); i++) {
        const json_t *pair = json_array_get(root, i);
        if (json_array_size(pair) != 2 || !json_is_string(json_array_get(pair, 0)) ||
            !json_is_string(json_array_get(pair, 1)))
            return fail(error, "rule %zu is not two strings; write [\"SYMBOL\", \"text\"]", i + 1);
        define_owner(grammar, pair);
    }
    for (size_t i = 0; i < json_array_size(root); i++) {
        const json_t *pair = json_array_get(root, i);
        uint32_t symbol = define_owner(grammar, pair);
        if (!read_format(grammar, symbol, json_array_get(pair, 1), error))
            return fail(error, "rule %zu, of %s: %s", i + 1, grammar->symbols[symbol].name,
                        error->message);
    }
    return true;
}

bool grammar_read(struct grammar *grammar, const char *text, size_t size, struct error *error)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t skip = size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    json_error_t why;
    json_t *root =
        json_loadb(text + skip, size - skip, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &why);
    if (!root)
        return fail(error, "line %d: %s; a grammar must be JSON, in UTF-8", why.line, why.text);
    bool ok = json_is_object(root) ? read_grammar_mutator(grammar, root, error)
                                   : read_nautilus(grammar, root, error);
    json_decref(root);
    if (ok && !grammar->symbol_count)
        return fail(error, "it has no rules; add one");
    return ok && grammar_analyse(grammar, error);
}

bool grammar_load(struct grammar *grammar, const char *name, struct error *error)
{
    for (size_t i = 0; i < BUILT_IN_GRAMMARS; i++) {
        struct built_in_grammar own = built_in_grammars[i];
        if (strcmp(name, own.name) == 0)
            return grammar_read(grammar, own.text, strlen(own.text), error);
    }
    uint8_t *text;
    size_t size;
    if (!file_read(name, MAX_FILE_SIZE, &text, &size, error))
        return fail(error, "%s; give --grammar a file, or json, xml, sql, javascript or none",
                    error->message);
    bool ok = grammar_read(grammar, (const char *)text, size, error);
    free(text);
    return ok || fail(error, "the grammar %s: %s", name, error->message);
}
