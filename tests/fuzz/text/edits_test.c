#include <criterion/criterion.h>

#include "base/memory.h"
#include "fuzz/text/characters.h"

static struct input input_of(const char *string)
{
    return (struct input){(const uint8_t *)string, (uint32_t)strlen(string)};
}

// Whether one of many single changes of `from` gives `to`.
static bool can_make(const char *from, const char *learnt, const char *constant, const char *to)
{
    struct fragments stocks[2] = {0};
    struct text text = {0}, edited = {0};
    struct sources sources = {&stocks[0], &stocks[1], .random = &(struct random){1}};
    fragments_add(&stocks[0], input_of(learnt));
    fragments_add(&stocks[1], input_of(constant));
    text_set(&text, input_of(from));
    bool is_made = false;
    for (int i = 0; i < 20000 && !is_made; i++) {
        struct text_change change;
        if (!text_draw_change(&text, &sources, &change))
            continue;
        text_edit(&edited, &text, change.at, change.size,
                  (struct input){change.with, change.with_size});
        is_made = edited.size == strlen(to) && memcmp(edited.data, to, edited.size) == 0;
    }
    text_close(&text);
    text_close(&edited);
    fragments_close(&stocks[0]);
    fragments_close(&stocks[1]);
    return is_made;
}

Test(text_edits, pieces_go_where_they_fit)
{
    cr_expect(can_make("upper('a')", "", "upper lower", "lower('a')"));
    cr_expect(can_make("x = 1;", "y = g(2)[3];", "", "x = g(2)[3];"));
    cr_expect(can_make("x = 1;", "y = g(2, 3);", "", "x = g(2, 1);"));
    cr_expect(can_make("take a from t", "take all of them from u", "", "take all of them from t"));
    cr_expect(can_make("a;", "b c;", "", "a;b c;"));
    cr_expect_not(can_make("upper('a')", "", "", "lower('a')"));
}

// Each text is the last one's mutant or else noise, and all of them are learnt.
Test(text_edits, any_bytes_can_be_learnt_and_changed)
{
    static const char alphabet[] = "ab1 .,;\n()[]{}<>/'\"\\\0\xff";
    struct random random = {1};
    struct fragments stock = {0};
    struct text texts[2] = {0};
    struct sources sources = {&stock, &stock, .random = &random};
    text_set(&texts[0], input_of(""));
    for (uint32_t made = 0, size; made < 20000;) {
        struct text *old = &texts[made % 2], *new = &texts[(made + 1) % 2];
        uint8_t noise[48];
        if (old->size > 512 || random_one_in(&random, 16)) {
            for (uint32_t i = size = random_below(&random, sizeof noise); i-- > 0;)
                noise[i] = (uint8_t)alphabet[random_below(&random, sizeof alphabet - 1)];
            text_set(old, (struct input){noise, size});
            fragments_add(&stock, text_input(old));
        }
        struct text_change change;
        if (!(made % 4 ? text_draw_change(old, &sources, &change)
                       : text_draw_character_change(old, &random, &change)))
            continue;
        bool is_sound = change.at <= old->size && change.size <= old->size - change.at;
        if (is_sound)
            text_edit(new, old, change.at, change.size,
                      (struct input){change.with, change.with_size});
        for (uint32_t i = 0; is_sound && i + 1 < new->count; i++)
            is_sound = new->lexemes[i].next > i &&new->lexemes[i].next < new->count;
        if (!is_sound)
            cr_assert_fail("%.*s", (int)old->size, old->data);
        made++;
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_close(&texts[i]);
    fragments_close(&stock);
}
