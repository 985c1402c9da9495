// Aborts if its standard input has three keywords in their places. It compares them in the way that
// its argument names, and by hashes, which give a solver nothing to copy.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The compiler would fit a static function to its few calls.
#define OPAQUE __attribute__((noinline, used))

enum {
    WORDS = 12
};

struct token {
    const char *start, *end;
};

static unsigned hash(const char *start, const char *end)
{
    unsigned sum = 0;
    while (start < end)
        sum = sum * 0x01000193 ^ (unsigned char)*start++;
    return sum;
}

OPAQUE bool in_struct(const struct token *token, const char *keyword)
{
    return hash(token->start, token->end) == hash(keyword, keyword + strlen(keyword));
}

OPAQUE bool in_range(int flags, const char *start, const char *end, const char *keyword)
{
    return !flags && in_struct(&(struct token){start, end}, keyword);
}

OPAQUE bool with_length(const struct token *token, const char *keyword, size_t length)
{
    return hash(token->start, token->end) == hash(keyword, keyword + length);
}

#define IS(word, keyword)                                                                          \
    (by_range    ? in_range(0, tokens[word].start, tokens[word].end, keyword)                      \
     : by_length ? with_length(&tokens[word], keyword, sizeof(keyword) - 1)                        \
                 : in_struct(&tokens[word], keyword))

int main(int argc, char **argv)
{
    static char text[256];
    struct token tokens[WORDS];
    bool by_range = argc == 2 && strcmp(argv[1], "range") == 0;
    bool by_length = argc == 2 && strcmp(argv[1], "length") == 0;
    if (read(STDIN_FILENO, text, sizeof text - 1) < 0)
        return EXIT_FAILURE;
    const char *at = text;
    for (size_t i = 0; i < WORDS; i++) {
        at += strspn(at, " ");
        tokens[i] = (struct token){at, at + strcspn(at, " ")};
        if (!*(at = tokens[i].end))
            return EXIT_FAILURE;
    }
    if (IS(7, "listen") && IS(2, "on") && IS(10, "loopback"))
        abort();
}
