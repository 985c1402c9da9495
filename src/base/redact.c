#include "base/redact.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/secret.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/variables.h"

enum {
    MIN_SECRET = 4, // bytes; a shorter value, as in USE_AUTH=1, occurs in any text by chance
    MIN_PIECE = 8,  // bytes of a secret that a message is unlikely to share with it by chance
};

enum form {
    FORM_TEXT,
    FORM_MESSAGE,
    FORM_SHELL,
};

struct secret {
    char *name; // NULL for a password that is only part of a value
    char *value;
};

struct redactor {
    enum form form;
    struct secret *secrets;
    size_t count, capacity;
};

static void add(struct redactor *self, const char *name, const char *value, size_t length)
{
    char *copy = format_string("%.*s", (int)length, value);
    if (length >= MIN_SECRET && !variable_matches(copy, "[Tt]rue TRUE [Ff]alse FALSE [Nn]one")) {
        RESERVE(self->secrets, self->capacity, self->count + 1);
        self->secrets[self->count++] = (struct secret){
            name ? format_string("%.*s", variable_name_length(name), name) : NULL,
            self->form == FORM_MESSAGE ? text_printable(copy) : format_string("%s", copy)};
    }
    free(copy);
}

static void add_all(struct redactor *self, char *const *assignments)
{
    for (; assignments && *assignments; assignments++) {
        if (!variable_is_secret(*assignments))
            continue;
        size_t length;
        const char *value = strchr(*assignments, '=') + 1, *password = password_in(value, &length);
        add(self, *assignments, value, strlen(value));
        if (password)
            add(self, NULL, password, length);
    }
}

static void redactor_open(struct redactor *self, enum form form, char *const *further)
{
    struct variables given = {0};
    struct error ignored; // the start of the target reports it
    variables_put_afl(&given, NULL, getenv("AFL_TARGET_ENV"), &ignored);
    *self = (struct redactor){.form = form};
    add_all(self, environ);
    add_all(self, given.items);
    add_all(self, further);
    variables_close(&given);
}

static void redactor_close(struct redactor *self)
{
    for (size_t i = 0; i < self->count; i++) {
        free(self->secrets[i].name);
        free(self->secrets[i].value);
    }
    free(self->secrets);
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

// How many bytes at the start of `text` give the value away.
static size_t match(const char *text, const char *value, bool in_pieces)
{
    size_t longest = common_length(text, value);
    if (!value[longest])
        return longest;
    for (const char *piece = value; in_pieces && *piece; piece++) {
        size_t length = common_length(text, piece);
        longest = length > longest ? length : longest;
    }
    return in_pieces && longest >= MIN_PIECE ? longest : 0;
}

// The first secret in the text, which is the longest at its place; or NULL, and the text's end.
static const struct secret *find(const struct redactor *self, const char **at, size_t *length)
{
    const struct secret *found = NULL;
    for (*length = 0; **at; ++*at) {
        for (size_t i = 0; i < self->count; i++) {
            size_t matched = match(*at, self->secrets[i].value, self->form == FORM_MESSAGE);
            if (matched > *length) {
                *length = matched;
                found = &self->secrets[i];
            }
        }
        if (found)
            break;
    }
    return found;
}

void redact_put_name(FILE *out, const char *assignment)
{
    if (isdigit((unsigned char)*assignment))
        fputc('_', out);
    for (; *assignment && *assignment != '='; assignment++)
        fputc(isalnum((unsigned char)*assignment) ? *assignment : '_', out);
}

static void put_plain(FILE *out, enum form form, const char *text, size_t length)
{
    char *copy = format_string("%.*s", (int)length, text);
    char *quoted = form == FORM_SHELL ? shell_line((char *[]){copy, NULL}) : NULL;
    fputs(quoted ? quoted : copy, out);
    free(quoted);
    free(copy);
}

static void put_stand_in(FILE *out, enum form form, const struct secret *secret)
{
    const char *quote = form == FORM_SHELL ? "\"" : "";
    fprintf(out, "%s%s", quote, secret->name ? "$" : "***");
    if (secret->name)
        redact_put_name(out, secret->name);
    fputs(quote, out);
}

static void put_redacted(FILE *out, const struct redactor *self, const char *text)
{
    do {
        const char *at = text;
        size_t length;
        const struct secret *secret = find(self, &at, &length);
        if (at > text || !secret)
            put_plain(out, self->form, text, (size_t)(at - text));
        if (secret)
            put_stand_in(out, self->form, secret);
        text = at + length;
    } while (*text);
}

static char *redact(enum form form, char *const *words, char *const *further)
{
    struct redactor redactor;
    struct draft text;
    FILE *out = draft_open(&text);
    redactor_open(&redactor, form, further);
    for (char *const *word = words; *word; word++) {
        fputs(word == words ? "" : " ", out);
        put_redacted(out, &redactor, *word);
    }
    redactor_close(&redactor);
    return draft_finish(&text);
}

char *redact_text(const char *text, char *const *further)
{
    return redact(FORM_TEXT, (char *[]){(char *)text, NULL}, further);
}

char *redact_message(const char *text, char *const *further)
{
    return redact(FORM_MESSAGE, (char *[]){(char *)text, NULL}, further);
}

char *redact_line(char *const *words, char *const *further)
{
    return redact(FORM_SHELL, words, further);
}

void redact_bytes(uint8_t *data, size_t size, char *const *further)
{
    struct redactor redactor;
    redactor_open(&redactor, FORM_TEXT, further);
    for (size_t i = 0; i < redactor.count; i++) {
        const char *value = redactor.secrets[i].value;
        size_t length = strlen(value);
        for (uint8_t *at = data; (at = memmem(at, (size_t)(data + size - at), value, length));
             at += length)
            memset(at, '*', length);
    }
    redactor_close(&redactor);
}
