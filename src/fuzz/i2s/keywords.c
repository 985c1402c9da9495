#include "fuzz/i2s/keywords.h"

#include <ctype.h>
#include <sys/param.h>

#include "fuzz/printable.h"

static uint32_t word_size(struct input input, uint32_t at)
{
    uint32_t end = at;
    while (end < input.size && (isalnum(input.data[end]) || input.data[end] == '_'))
        end++;
    return end - at;
}

static bool awaits_keyword(const struct operands *operands)
{
    return operands->guessed && operands->constant && operands->one_sided && !operands->skipped &&
           is_keyword(operands->right, operands->right_size);
}

static struct edit replace_word(const struct operands *operands, struct input input, uint32_t at)
{
    struct edit edit = {at, word_size(input, at), .size = operands->right_size};
    memcpy(edit.bytes, operands->right, edit.size);
    return edit;
}

uint32_t keyword_edits(const struct goal *goal, struct input input, struct random *random,
                       struct edit edits[MAX_WORD_EDITS])
{
    if (!awaits_keyword(goal->operands) || is_large(input.size) || !looks_like_text(input))
        return 0;
    if (goal->located) {
        edits[0] = replace_word(goal->operands, input, goal->fields.items[0].at);
        return 1;
    }
    uint32_t words = 0;
    for (uint32_t at = 0, size; at < input.size; at += size + 1) {
        if (!(size = word_size(input, at)))
            continue;
        uint32_t index = words < MAX_WORD_EDITS ? words : random_below(random, words + 1);
        if (index < MAX_WORD_EDITS)
            edits[index] = replace_word(goal->operands, input, at);
        words++;
    }
    return MIN(words, MAX_WORD_EDITS);
}
