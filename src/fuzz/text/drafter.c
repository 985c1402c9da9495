#include "fuzz/text/drafter.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/text/characters.h"

enum {
    WINDOW_BYTES = 1024, // of a text, that a batch edits
    MAX_DEPTH = 3,       // changes in a mutant
    MAX_DRAWS = 32,      // to get them
    MAX_UTF16_BYTES = 4096,
    CUT_ONE_IN = 8, // of those in UTF-16 lose their last bytes
};

#define NO_ENCODER ((iconv_t)-1)

void text_drafter_open(struct text_drafter *drafter)
{
    *drafter = (struct text_drafter){
        .encoders = {iconv_open("UTF-16LE", "UTF-8"), iconv_open("UTF-16BE", "UTF-8")}};
}

void text_drafter_close(struct text_drafter *drafter)
{
    text_close(&drafter->base);
    for (size_t i = 0; i < COUNT_OF(drafter->drafts); i++)
        text_close(&drafter->drafts[i]);
    for (size_t i = 0; i < COUNT_OF(drafter->encoders); i++)
        if (drafter->encoders[i] != NO_ENCODER)
            iconv_close(drafter->encoders[i]);
}

// Whole lines, if there are any.
static struct input draw_window(struct input input, struct random *random)
{
    if (input.size <= WINDOW_BYTES)
        return input;
    uint32_t middle = random_below(random, input.size), at = middle - MIN(middle, WINDOW_BYTES / 2);
    uint32_t end = MIN(middle + WINDOW_BYTES / 2, input.size);
    const uint8_t *first = at ? memchr(input.data + at, '\n', middle - at) : NULL;
    const uint8_t *last =
        end < input.size ? memrchr(input.data + middle, '\n', end - middle) : NULL;
    first = first ? first + 1 : input.data + at;
    last = last ? last + 1 : input.data + end;
    return (struct input){first, (uint32_t)(last - first)};
}

// Gives a mutant of the base, which lasts until the next, and counts its changes.
static struct input mutate(struct text_drafter *drafter, const struct sources *sources,
                           struct text_style style, uint32_t *changes)
{
    const struct text *text = &drafter->base;
    uint32_t depth = 1 + random_below(sources->random, MAX_DEPTH);
    *changes = 0;
    for (int i = 0; i < MAX_DRAWS && *changes < depth; i++) {
        struct text_change change;
        if (!(style.edits_characters && *changes + 1 == depth
                  ? text_draw_character_change(text, sources->random, &change)
                  : text_draw_change(text, sources, &change)))
            continue;
        struct text *draft = &drafter->drafts[(*changes)++ % COUNT_OF(drafter->drafts)];
        text_edit(draft, text, change.at, change.size,
                  (struct input){change.with, change.with_size});
        text = draft;
    }
    return text_input(text);
}

// An input being built.
struct draft {
    uint8_t *data;
    uint32_t size, room;
};

// It ends at the first byte that is not UTF-8, or for which there is no room.
static void encode_as_utf16(const struct text_drafter *drafter, struct random *random,
                            struct draft *draft)
{
    iconv_t encoder = drafter->encoders[random_below(random, COUNT_OF(drafter->encoders))];
    if (encoder == NO_ENCODER)
        return;
    char mark[] = "\xef\xbb\xbf", encoded[MAX_UTF16_BYTES], *end = encoded;
    size_t room = draft->room;
    iconv(encoder, &(char *){mark}, &(size_t){strlen(mark)}, &end, &room);
    iconv(encoder, &(char *){(char *)draft->data}, &(size_t){draft->size}, &end, &room);
    draft->size = (uint32_t)(end - encoded);
    memcpy(draft->data, encoded, draft->size);
    uint32_t loss = random_one_in(random, CUT_ONE_IN) ? 1 + random_below(random, 3) : 0;
    draft->size -= MIN(loss, draft->size);
}

static void draft_packs(struct text_drafter *drafter, struct round *round,
                        const struct sources *sources, struct text_style style)
{
    for (int i = 0; i < BATCH_MAX_INPUTS; i++) {
        struct pack *pack = &drafter->packs[round->batch->count];
        pack->origin = round_origin(round);
        pack->count = 0;
        while (pack_add(pack, mutate(drafter, sources, style, &pack->origin.repeats),
                        round_max_length(round)))
            continue;
        pack_draft(pack, round);
    }
}

void text_draft_batch(struct text_drafter *drafter, struct round *round, struct input whole,
                      const struct sources *sources, struct text_style style)
{
    struct input window = draw_window(whole, round->random);
    uint32_t at = (uint32_t)(window.data - whole.data), rest = whole.size - at - window.size;
    uint32_t max_size = round_size_limit_for(round, whole.size);
    text_set(&drafter->base, window);
    if (style.form == FORM_PACKED) {
        draft_packs(drafter, round, sources, style);
        return;
    }
    for (int i = 0; i < BATCH_MAX_INPUTS && !batch_is_full(round->batch); i++) {
        struct origin origin = round_origin(round);
        struct input mutant = mutate(drafter, sources, style, &origin.repeats);
        struct draft draft = {.size = at + mutant.size + rest,
                              .room = MIN(round_max_length(round), MAX_UTF16_BYTES)};
        if (!origin.repeats || draft.size > max_size)
            continue;
        draft.data = batch_draft(round->batch, whole);
        memcpy(draft.data + at, mutant.data, mutant.size);
        memcpy(draft.data + at + mutant.size, window.data + window.size, rest);
        if (style.form == FORM_UTF16)
            encode_as_utf16(drafter, round->random, &draft);
        if (draft.size >= round->options->min_length)
            batch_add(round->batch, draft.size, origin);
    }
}

void text_draft_neighbours(struct text_drafter *drafter, struct round *round,
                           const struct text *text, uint32_t word, const struct sources *sources)
{
    const struct text *constants = &sources->constants->text;
    struct lexeme old = text->lexemes[word];
    struct lexeme_list near = fragments_around(sources->constants, old.key, BATCH_MAX_INPUTS / 2);
    struct text *draft = &drafter->drafts[0];
    struct origin origin = round_origin(round);
    origin.position = old.at;
    for (size_t i = 0; i < near.count && !batch_is_full(round->batch); i++) {
        uint32_t index = near.items[i];
        if (fragments_have_word(sources->learnt, constants->lexemes[index].key))
            continue;
        text_edit(draft, text, old.at, old.size, text_span(constants, index, index + 1));
        round_offer(round, text_input(draft), origin);
    }
}
