#include "harness/syntax.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define BLANKS       " \t\r\n"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

char *syntax_trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, '\0'); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

// The offset of the first `wanted` that is outside quotes and inner parentheses, or of the end.
static size_t find_outside(const char *text, char wanted)
{
    bool quoted = false;
    size_t at = 0;
    for (int depth = 0; text[at] && (quoted || depth || text[at] != wanted); at++) {
        if (quoted && text[at] == '\\' && text[at + 1])
            at++;
        else if (text[at] == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (text[at] == '(') - (text[at] == ')');
    }
    return at;
}

// If it is, a further parenthesis at its end would be the first that closes nothing.
bool syntax_is_balanced(const char *text)
{
    char *closed = format_string("%s)", text);
    bool is_balanced = find_outside(closed, ')') == strlen(text);
    free(closed);
    return is_balanced;
}

char *syntax_take_item(char **rest, char separator)
{
    char *item = *rest, *end = item + find_outside(item, separator);
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return syntax_trim(item);
}

char *syntax_last_parentheses(char *text)
{
    for (char *open; *(open = text + find_outside(text, '(')); text++) {
        text = open + 1 + find_outside(open + 1, ')');
        if (!*text || !text[1])
            return *text ? open : NULL;
    }
    return NULL;
}

char *syntax_take_assignee(char **rest)
{
    char *word = *rest, *after = word + strspn(word, WORD_LETTERS);
    after += strspn(after, BLANKS);
    if (*after != '=' || after[1] == '=')
        return NULL;
    *after = '\0';
    *rest = syntax_trim(after + 1);
    return syntax_trim(word);
}

bool syntax_is_identifier(const char *text)
{
    return *text && !isdigit((uint8_t)*text) && !text[strspn(text, WORD_LETTERS)] &&
           strcmp(text, "_") != 0 && strcmp(text, "NULL") != 0;
}

size_t syntax_unquote(char *text)
{
    static const char letters[] = "\\\"nrt0", meanings[] = "\\\"\n\r\t";
    char *to = text;
    const char *at = text + 1;
    for (; *at && *at != '"'; at++) {
        const char *letter = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        if (*at != '\\') {
            *to++ = *at;
        } else if (letter) {
            *to++ = meanings[letter - letters];
            at++;
        } else if (at[1] == 'x' && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
            *to++ = (char)strtoul((char[]){at[2], at[3], 0}, NULL, 16);
            at += 3;
        } else {
            return 0;
        }
    }
    bool is_whole = *at && !at[1];
    *to++ = '\0';
    return is_whole ? (size_t)(to - text) : 0;
}

static uint64_t read_real(const char *text, char **end)
{
    uint64_t bits = 0;
    double real = strtod(text, end);
    if (*end > text && **end == 'f') {
        float single = strtof(text, end);
        memcpy(&bits, &single, sizeof single);
        ++*end;
    } else {
        memcpy(&bits, &real, sizeof real);
    }
    return bits;
}

bool syntax_read_number(const char *text, struct plan_operand *operand)
{
    char *end;
    errno = 0;
    if (strchr(text, '.'))
        *operand = (struct plan_operand){OPERAND_REAL, read_real(text, &end)};
    else if (*text == '-')
        *operand = (struct plan_operand){OPERAND_NUMBER, (uint64_t)strtoll(text, &end, 0)};
    else
        *operand = (struct plan_operand){OPERAND_NUMBER, strtoull(text, &end, 0)};
    return strcmp(text, "NULL") == 0 || (end > text && !*end && !errno);
}
