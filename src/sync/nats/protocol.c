#include "sync/nats/protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    HASH_DIGITS = 16
};

struct digest digest_of(const void *data, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (struct digest){hash.high64, hash.low64};
}

struct topic find_topic(enum find_kind kind, const void *data, size_t size)
{
    struct digest digest = digest_of(data, size);
    struct topic topic;
    snprintf(topic.text, sizeof topic.text, "find.%s.%016" PRIx64 "%016" PRIx64,
             kind == FIND_CRASH ? "crash" : "input", digest.high, digest.low);
    return topic;
}

bool find_check(const char *topic, const void *data, size_t size)
{
    return size > 0 && size <= MAX_FIND_BYTES &&
           (strcmp(topic, find_topic(FIND_INPUT, data, size).text) == 0 ||
            strcmp(topic, find_topic(FIND_CRASH, data, size).text) == 0);
}

struct build_text build_format(const struct build *build)
{
    struct build_text line;
    snprintf(line.text, sizeof line.text, "%016" PRIx64 " %016" PRIx64 " %s", build->program,
             build->libraries, build->name);
    return line;
}

static bool read_hash(const char **text, uint64_t *hash)
{
    if (strspn(*text, "0123456789abcdef") != HASH_DIGITS || (*text)[HASH_DIGITS] != ' ')
        return false;
    *hash = strtoull(*text, NULL, 16);
    *text += HASH_DIGITS + 1;
    return true;
}

bool build_parse(struct build *build, const char *text)
{
    *build = (struct build){0};
    if (!read_hash(&text, &build->program) || !read_hash(&text, &build->libraries))
        return false;
    size_t length = strspn(text, NAME_CHARACTERS);
    if (length == 0 || length > MAX_PROGRAM_NAME || (text[length] && text[length] != '\n'))
        return false;
    memcpy(build->name, text, length);
    return true;
}

bool build_equal(const struct build *a, const struct build *b)
{
    return a->program == b->program && a->libraries == b->libraries;
}

void name_copy(char *name, size_t capacity, const char *text)
{
    snprintf(name, capacity, "%s", text);
    while (*(name += strspn(name, NAME_CHARACTERS)))
        *name = '_';
}
