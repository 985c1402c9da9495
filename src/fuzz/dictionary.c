#include "fuzz/dictionary.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    DICTIONARY_MAX_SIZE = 16 << 20, // bytes; far above real ones, and refuses a wrong file quickly
    MAX_COMPLAINTS = 20,            // bad lines named per file, in case it is no dictionary at all
    MAX_TOKENS = 1 << 20,           // in all, which take 130 MB; a small gzip file can hold more
};

// What is left of a line.
struct span {
    const uint8_t *at, *end;
};

static bool take(struct span *span, uint8_t wanted)
{
    if (span->at == span->end || *span->at != wanted)
        return false;
    span->at++;
    return true;
}

static void skip(struct span *span, int (*matches)(int))
{
    while (span->at < span->end && matches(*span->at))
        span->at++;
}

static int is_label(int c)
{
    return isalnum(c) || c == '_' || c == '-' || c == '.';
}

static int is_separator(int c)
{
    return isspace(c) || c == '=';
}

static unsigned long take_number(struct span *span)
{
    unsigned long number = 0;
    for (; span->at < span->end && isdigit(*span->at); span->at++)
        number = number < ULONG_MAX / 10 ? number * 10 + (*span->at - (unsigned)'0') : ULONG_MAX;
    return number;
}

static bool take_escape(struct span *span, uint8_t *byte)
{
    static const char letters[] = "\\\"rnt", meanings[] = "\\\"\r\n\t";
    for (size_t i = 0; letters[i]; i++) {
        if (take(span, (uint8_t)letters[i])) {
            *byte = (uint8_t)meanings[i];
            return true;
        }
    }
    if (!take(span, 'x') || span->end - span->at < 2 || !isxdigit(span->at[0]) ||
        !isxdigit(span->at[1]))
        return false;
    char digits[] = {(char)span->at[0], (char)span->at[1], 0};
    *byte = (uint8_t)strtoul(digits, NULL, 16);
    span->at += 2;
    return true;
}

// Cuts what follows an opening quote down to the token. AFL++'s own dictionaries have bare quotes
// within tokens, so a quote closes one only if the line ends there or a comment follows.
static const char *cut_token(struct span *line)
{
    for (const uint8_t *at = line->at; at < line->end; at++) {
        if (*at == '\\' && at + 1 < line->end) {
            at++;
            continue;
        }
        if (*at != '"')
            continue;
        struct span rest = {at + 1, line->end};
        skip(&rest, isspace);
        if (rest.at < rest.end && (at == line->at || *rest.at != '#'))
            continue;
        if (rest.end - rest.at > 1 && rest.at == at + 1 && !isspace(at[2]) && rest.end[-1] == '"')
            return "\"# may or may not start a comment; write \\\"# in a token, or put a space "
                   "before a comment";
        line->end = at;
        return NULL;
    }
    return "expected a closing quote, and after it nothing but a # comment";
}

// Parses `label@LEVEL[N] = "token" # comment`. Returns what is wrong with it, or NULL.
static const char *parse_line(struct span line, struct token *token, unsigned long *level)
{
    skip(&line, is_label);
    *level = take(&line, '@') ? take_number(&line) : 0;
    if (take(&line, '[')) {
        skip(&line, isdigit);
        take(&line, ']');
    }
    skip(&line, is_separator);
    if (!take(&line, '"'))
        return "expected \"token\" or name=\"token\", in plain double quotes";
    const char *fault = cut_token(&line);
    if (fault)
        return fault;

    while (line.at < line.end) {
        uint8_t byte = *line.at++;
        if (byte == '\\' && !take_escape(&line, &byte))
            return "the only escapes are \\\\, \\\", \\r, \\n, \\t and \\xNN";
        if (token->size == TOKEN_MAX_SIZE)
            return "the token is longer than 128 bytes";
        token->bytes[token->size++] = byte;
    }
    return token->size ? NULL : "the token is empty";
}

// Takes the next line, without the space around it. Files that were joined have several byte
// order marks.
static struct span take_line(struct span *text)
{
    struct span line = {text->at, text->at};
    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    bool is_crlf = text->end - line.end >= 2 && memcmp(line.end, "\r\n", 2) == 0;
    text->at = line.end + (line.end < text->end) + is_crlf;
    if (line.end - line.at >= 3 && memcmp(line.at, "\xef\xbb\xbf", 3) == 0)
        line.at += 3;
    skip(&line, isspace);
    while (line.at < line.end && isspace(line.end[-1]))
        line.end--;
    return line;
}

void dictionary_add(struct dictionary *dictionary, const struct token *token)
{
    RESERVE(dictionary->tokens, dictionary->capacity, dictionary->count + 1);
    dictionary->tokens[dictionary->count++] = *token;
}

void dictionary_parse(struct dictionary *dictionary, const char *name, const uint8_t *text,
                      size_t size, unsigned long level, const struct log *log)
{
    struct span rest = {text, text + size};
    size_t bad_lines = 0;
    for (size_t number = 1; rest.at < rest.end && dictionary->count <= MAX_TOKENS; number++) {
        struct span line = take_line(&rest);
        if (line.at == line.end || *line.at == '#')
            continue;
        struct token token = {0};
        unsigned long token_level;
        const char *fault = parse_line(line, &token, &token_level);
        if (!fault && token_level <= level)
            dictionary_add(dictionary, &token);
        else if (fault && ++bad_lines <= MAX_COMPLAINTS)
            log_note(log, "skipping line %zu of %s: %s", number, name, fault);
    }
    if (bad_lines > MAX_COMPLAINTS)
        log_note(log, "skipping %zu more bad lines of %s", bad_lines - MAX_COMPLAINTS, name);
}

// As file_read, for a file that may be compressed. It stops just past the limit.
static bool read_unpacked(const char *path, unsigned limit, uint8_t **data, size_t *size,
                          struct error *error)
{
    *data = NULL;
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    *data = allocate((size_t)limit + 1, 1);
    int got = gzread(file, *data, limit + 1), code;
    const char *cause = gzerror(file, &code); // it starts with the path
    bool ok = code == Z_OK || fail(error, "cannot read %s", cause);
    gzclose(file);
    *size = got > 0 ? (size_t)got : 0;
    return ok &&
           (*size <= limit || fail(error, "%s holds more than the limit of %u bytes", path, limit));
}

static bool is_wide_text(const uint8_t *text, size_t size)
{
    return size >= 2 && (!text[0] || !text[1] || memcmp(text, "\xff\xfe", 2) == 0 ||
                         memcmp(text, "\xfe\xff", 2) == 0);
}

static bool load_file(struct dictionary *dictionary, const char *path, unsigned long level,
                      const struct log *log, struct error *error)
{
    uint8_t *text;
    size_t size;
    bool ok = read_unpacked(path, DICTIONARY_MAX_SIZE, &text, &size, error);
    if (!ok)
        error_set(error, "%s; give -x a dictionary file or a folder of tokens", error->message);
    else if (is_wide_text(text, size))
        ok = fail(error, "%s is UTF-16, UTF-32 or no text at all; save it as UTF-8", path);
    else
        dictionary_parse(dictionary, path, text, size, level, log);
    free(text);
    return ok && (dictionary->count <= MAX_TOKENS ||
                  fail(error, "%s takes the tokens past %d; give -x fewer", path, MAX_TOKENS));
}

// The name decides whether it is compressed, because gzip's magic number is a likely token.
static void load_token(struct dictionary *dictionary, const char *path, const struct log *log)
{
    uint8_t *data;
    size_t size;
    struct error error;
    if (fnmatch("*.gz", path, 0) == 0 ? !read_unpacked(path, TOKEN_MAX_SIZE, &data, &size, &error)
                                      : !file_read(path, TOKEN_MAX_SIZE, &data, &size, &error)) {
        log_note(log, "skipping a token: %s", error.message);
    } else if (size == 0) {
        log_note(log, "skipping a token: %s is empty", path);
    } else {
        struct token token = {.size = (uint32_t)size};
        memcpy(token.bytes, data, size);
        dictionary_add(dictionary, &token);
    }
    free(data);
}

static bool names_dictionary(const char *path)
{
    return fnmatch("*.dict?(.gz)", path, FNM_EXTMATCH) == 0;
}

// In the order of the names, so that a campaign repeats on any file system. `level` is NULL if none
// was given.
static bool load_folder(struct dictionary *dictionary, const char *path, const unsigned long *level,
                        const struct log *log, struct error *error)
{
    struct dirent **names;
    int count = scandir(path, &names, NULL, alphasort);
    if (count < 0)
        return fail(error, "cannot list %s: %s; check the path after -x", path, strerror(errno));
    bool ok = !level;
    for (int i = 0; i < count; i++)
        ok |= names_dictionary(names[i]->d_name);
    if (!ok)
        error_set(error, "%s is a folder, whose tokens have no levels; drop the @LEVEL", path);
    for (int i = 0; i < count; i++) {
        char *file = format_string("%s/%s", path, names[i]->d_name);
        struct stat status;
        bool takes = ok && (stat(file, &status) != 0 || S_ISREG(status.st_mode));
        if (takes && names_dictionary(file))
            ok = load_file(dictionary, file, level ? *level : 0, log, error);
        else if (takes)
            load_token(dictionary, file, log);
        free(file);
        free(names[i]);
    }
    free(names);
    return ok;
}

// Cuts a trailing @LEVEL off `path`, unless a file really has that name.
static bool cut_level(char *path, unsigned long *level)
{
    struct stat status;
    char *at = strrchr(path, '@');
    if (!at || !at[1] || at[1 + strspn(at + 1, "0123456789")] || stat(path, &status) == 0)
        return false;
    *level = strtoul(at + 1, NULL, 10);
    *at = 0;
    return true;
}

bool dictionary_load(struct dictionary *dictionary, const char *argument, const struct log *log,
                     struct error *error)
{
    char *path = format_string("%s", argument);
    unsigned long level = 0;
    bool has_level = cut_level(path, &level);
    size_t before = dictionary->count;

    bool ok;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        ok = load_file(dictionary, path, level, log, error);
    else
        ok = load_folder(dictionary, path, has_level ? &level : NULL, log, error);

    if (ok && dictionary->count == before)
        ok = fail(error,
                  "%s holds no usable token; write one \"token\" a line, or raise the level with "
                  "-x FILE@LEVEL",
                  path);
    free(path);
    return ok;
}

void dictionary_close(struct dictionary *dictionary)
{
    free(dictionary->tokens);
    *dictionary = (struct dictionary){0};
}
