#include "fuzz/text/generalise.h"

#include <ctype.h>

struct search {
    struct round *round;
    const struct wanted_edges *wanted;
    const struct fragments *known;
    struct text *text, shorter;
};

// Gives the end of the lexemes from `first` on that are worth a try, or `first`.
typedef uint32_t cut_finder(const struct text *text, uint32_t first);

static uint32_t statement_at(const struct text *text, uint32_t first)
{
    return text_starts_item(text, first) && text->lexemes[first - 1].key != ','
               ? text_item_end(text, first, true)
               : first;
}

// An item with the comma before it, or an operator with its operand.
static uint32_t continuation_at(const struct text *text, uint32_t first)
{
    const struct lexeme *lexeme = &text->lexemes[first];
    if (lexeme->key == ',') {
        uint32_t end = text_item_end(text, first + 1, false);
        while (text->lexemes[end - 1].kind == LEXEME_SEPARATOR && end > first + 1)
            end--;
        return end;
    }
    bool may_join = lexeme->kind == LEXEME_OPERATOR || lexeme->kind == LEXEME_WORD;
    return may_join && text_starts_term(text, first + 1) ? text_term_end(text, first + 1) : first;
}

static bool has_edges(const struct run *run, const struct wanted_edges *wanted)
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < run->edges.count; i++) {
        uint32_t id = run->edges.hits[i].id;
        for (uint32_t j = 0; j < wanted->count; j++)
            found += id == wanted->ids[j];
    }
    return run->outcome == OUTCOME_EXIT && found == wanted->count;
}

static bool try_edit(struct search *search, uint32_t first, uint32_t end, struct input with,
                     bool *is_kept, struct error *error)
{
    struct round *round = search->round;
    struct text *text = search->text, *shorter = &search->shorter;
    uint32_t at = text->lexemes[first].at;
    text_edit(shorter, text, at, text->lexemes[end].at - at, with);
    struct origin origin = round_origin(round);
    origin.position = at;
    if (shorter->size > text->size || !round_offer(round, text_input(shorter), origin))
        return true;
    if (!round_execute(round, error))
        return false;
    if ((*is_kept = has_edges(&round->batch->runs[0], search->wanted))) {
        struct text longer = *text;
        *text = *shorter;
        *shorter = longer;
    }
    return round_evaluate(round, error);
}

// Each cut that works is followed by one of twice as many pieces.
static bool make_pass(struct search *search, cut_finder *find_cut, struct error *error)
{
    const struct text *text = search->text;
    for (uint32_t first = 1, pieces = 1;
         first + 1 < text->count && !round_is_over(search->round);) {
        uint32_t end = first, taken = 0;
        for (uint32_t next; taken < pieces && (next = find_cut(text, end)) > end; taken++)
            end = next;
        bool is_kept = false;
        if (taken && !try_edit(search, first, end, (struct input){0}, &is_kept, error))
            return false;
        first += !is_kept && taken <= 1;
        pieces = is_kept ? 2 * taken : 1;
    }
    return true;
}

static bool is_unknown(const struct search *search, uint32_t index)
{
    const struct lexeme *lexeme = &search->text->lexemes[index];
    return lexeme->kind == LEXEME_WORD
               ? !fragments_have_word(search->known, lexeme->key)
               : lexeme->kind == LEXEME_OPERATOR && !ispunct(search->text->data[lexeme->at]);
}

// Names are mostly shorter than keywords.
static struct input shortest_known_word(const struct search *search)
{
    const struct text *text = search->text;
    struct input word = {0};
    for (uint32_t i = 1; i < text->count; i++)
        if (text->lexemes[i].kind == LEXEME_WORD && !is_unknown(search, i) &&
            (!word.size || text->lexemes[i].size < word.size))
            word = text_span(text, i, i + 1);
    return word;
}

// Random changes leave many words and characters that do no harm, and must not be learnt.
static bool remove_noise(struct search *search, struct error *error)
{
    const struct text *text = search->text;
    for (uint32_t first = 1; first + 1 < text->count && !round_is_over(search->round); first++) {
        uint32_t end = first;
        while (is_unknown(search, end))
            end++;
        if (end == first)
            continue;
        struct input word = shortest_known_word(search);
        bool is_kept = false;
        if (!try_edit(search, first, end, word, &is_kept, error) ||
            (!is_kept && word.size &&
             !try_edit(search, first, end, (struct input){0}, &is_kept, error)))
            return false;
    }
    return true;
}

bool generalise(struct round *round, const struct wanted_edges *wanted,
                const struct fragments *known, struct text *text, struct error *error)
{
    struct search search = {round, wanted, known, text, {0}};
    bool ok = make_pass(&search, statement_at, error) &&
              make_pass(&search, continuation_at, error) && remove_noise(&search, error);
    text_close(&search.shorter);
    return ok;
}
