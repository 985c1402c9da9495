#include "fuzz/text/fragments.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    MAX_LEXEMES = 1 << 19, // in a stock; each takes 20 bytes, and more if it is listed
    MAX_BYTES = 8 << 20,
    MAX_PIECE = 256,   // bytes, of a term or a statement
    MAX_NEAR_LOG2 = 7, // words
};

static uint64_t hash_of(struct input bytes)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < bytes.size; i++)
        hash = (hash + bytes.data[i]) * 0x100000001b3;
    return hash;
}

// `name` tells the list from the others.
static void list_once(struct fragments *fragments, struct lexeme_list *list, uint64_t name,
                      uint64_t hash, uint32_t index)
{
    if (map_get(&fragments->listed, name, hash) != MAP_ABSENT)
        return;
    map_put(&fragments->listed, name, hash, (uint32_t)list->count);
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = index;
}

static void list_follower(struct fragments *fragments, uint32_t index)
{
    const struct lexeme *lexeme = &fragments->text.lexemes[index];
    uint32_t list = map_get(&fragments->keys, lexeme[-1].key, 0);
    if (list == MAP_ABSENT) {
        map_put(&fragments->keys, lexeme[-1].key, 0, list = (uint32_t)fragments->keys.count);
        RESERVE(fragments->followers, fragments->key_capacity, (size_t)list + 1);
    }
    list_once(fragments, &fragments->followers[list], ROLES + list,
              (uint64_t)lexeme->key << 32 | lexeme[1].key, index);
}

static void list_span(struct fragments *fragments, enum role role, uint32_t first, uint32_t end)
{
    struct input bytes = text_span(&fragments->text, first, end);
    if (bytes.size <= MAX_PIECE)
        list_once(fragments, &fragments->roles[role], role, hash_of(bytes), first);
}

static void list_term(struct fragments *fragments, uint32_t first)
{
    uint32_t end = text_term_end(&fragments->text, first);
    const struct lexeme *after = &fragments->text.lexemes[end];
    list_span(fragments, ROLE_TERM, first, end);
    if (!ends_units(after))
        list_once(fragments, &fragments->roles[ROLE_AFTER_TERM], ROLE_AFTER_TERM,
                  (uint64_t)after->key << 32 | after[1].kind, end);
}

static void list_lexeme(struct fragments *fragments, uint32_t index)
{
    const struct text *text = &fragments->text;
    const struct lexeme *lexeme = &text->lexemes[index];
    list_follower(fragments, index);
    if (lexeme->kind == LEXEME_WORD)
        list_once(fragments, &fragments->roles[ROLE_WORD], ROLE_WORD, lexeme->key, index);
    if (lexeme->kind == LEXEME_STRING)
        list_span(fragments, ROLE_STRING, index, index + 1);
    if (lexeme->kind == LEXEME_OPERATOR)
        list_span(fragments, ROLE_OPERATOR, index, index + 1);
    if (text_starts_term(text, index))
        list_term(fragments, index);
    if (text_starts_item(text, index) && (lexeme[-1].key == ';' || lexeme[-1].key == '\n'))
        list_span(fragments, ROLE_STATEMENT, index, text_item_end(text, index, true));
}

bool fragments_are_full(const struct fragments *fragments)
{
    return fragments->text.count >= MAX_LEXEMES || fragments->text.size >= MAX_BYTES;
}

void fragments_add(struct fragments *fragments, struct input input)
{
    uint32_t first = fragments->text.count;
    if (fragments_are_full(fragments))
        return;
    text_append(&fragments->text, input);
    for (uint32_t i = first + 1; i + 1 < fragments->text.count; i++)
        list_lexeme(fragments, i);
}

void fragments_close(struct fragments *fragments)
{
    text_close(&fragments->text);
    for (enum role role = 0; role < ROLES; role++)
        free(fragments->roles[role].items);
    for (size_t i = 0; i < fragments->keys.count; i++)
        free(fragments->followers[i].items);
    free(fragments->followers);
    map_close(&fragments->keys);
    map_close(&fragments->listed);
}

bool fragments_have_word(const struct fragments *fragments, uint32_t key)
{
    return map_get(&fragments->listed, ROLE_WORD, key) != MAP_ABSENT;
}

static uint32_t draw_from(const struct lexeme_list *list, struct random *random)
{
    return list->count ? list->items[random_below(random, (uint32_t)list->count)] : NO_LEXEME;
}

uint32_t fragments_draw(const struct fragments *fragments, enum role role, struct random *random)
{
    return draw_from(&fragments->roles[role], random);
}

uint32_t fragments_draw_after(const struct fragments *fragments, uint32_t key,
                              struct random *random)
{
    uint32_t list = map_get(&fragments->keys, key, 0);
    return list == MAP_ABSENT ? NO_LEXEME : draw_from(&fragments->followers[list], random);
}

struct lexeme_list fragments_around(const struct fragments *fragments, uint32_t key, uint32_t reach)
{
    const struct lexeme_list *words = &fragments->roles[ROLE_WORD];
    uint32_t place = map_get(&fragments->listed, ROLE_WORD, key);
    if (place == MAP_ABSENT)
        return (struct lexeme_list){0};
    uint32_t from = place - MIN(place, reach);
    return (struct lexeme_list){words->items + from,
                                .count = MIN(place + reach + 1, words->count) - from};
}

uint32_t fragments_draw_near(const struct fragments *fragments, uint32_t key, struct random *random)
{
    struct lexeme_list near =
        fragments_around(fragments, key, 2U << random_below(random, MAX_NEAR_LOG2));
    return draw_from(&near, random);
}
