#include "base/shell.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/text.h"

// Control characters need $'...', which bash, zsh and the POSIX shell of 2024 read.
static void put_escaped(FILE *out, const char *word)
{
    fputs("$'", out);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\')
            fprintf(out, "\\%03o", *at);
        else
            fputc(*at, out);
    }
    fputc('\'', out);
}

void shell_quote(FILE *out, const char *word)
{
    char *printable = text_printable(word);
    bool has_controls = strcmp(printable, word) != 0;
    free(printable);
    if (has_controls) {
        put_escaped(out, word);
        return;
    }
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    }
    fputc('\'', out);
}

char *shell_line(char *const *words)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-";
    struct draft line;
    FILE *out = draft_open(&line);
    for (char *const *word = words; *word; word++) {
        fputs(word == words ? "" : " ", out);
        if (**word && !(*word)[strspn(*word, harmless)])
            fputs(*word, out);
        else
            shell_quote(out, *word);
    }
    return draft_finish(&line);
}

// Copies the inside of $'...' and returns what follows it. Only octal escapes are ever written.
static const char *unescape(const char *at, char **end)
{
    while (*at && *at != '\'') {
        if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
            *(*end)++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 4;
        } else {
            at += at[0] == '\\' && at[1];
            *(*end)++ = *at++;
        }
    }
    return at + (*at == '\'');
}

static const char *read_word(const char *at, char *end)
{
    while (*at && !strchr(" \t\r\n", *at)) {
        if (at[0] == '$' && at[1] == '\'') {
            at = unescape(at + 2, &end);
        } else if (*at == '\'') {
            size_t length = strcspn(++at, "'");
            end = mempcpy(end, at, length);
            at += length + (at[length] == '\'');
        } else {
            at += at[0] == '\\' && at[1];
            *end++ = *at++;
        }
    }
    *end = '\0';
    return at;
}

char **words_split(const char *line)
{
    char **words = NULL, *word = allocate(strlen(line) + 1, 1);
    for (size_t count = 0, capacity = 0;; count++) {
        RESERVE(words, capacity, count + 1);
        line += strspn(line, " \t\r\n");
        if (!*line)
            break;
        line = read_word(line, word);
        words[count] = format_string("%s", word);
    }
    free(word);
    return words;
}

void words_free(char **words)
{
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words);
}

size_t words_count(char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}
