#include "fuzz/text/generalise.h"

struct search {
    struct round *round;
    const struct wanted_edges *wanted;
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

static bool try_cut(struct search *search, uint32_t first, uint32_t end, bool *is_kept,
                    struct error *error)
{
    struct round *round = search->round;
    struct text *text = search->text, *shorter = &search->shorter;
    uint32_t at = text->lexemes[first].at;
    text_edit(shorter, text, at, text->lexemes[end].at - at, (struct input){0});
    if (shorter->size < round->options->min_length || shorter->size >= text->size)
        return true;
    struct origin origin = round_origin(round);
    origin.position = at;
    batch_draft(round->batch, text_input(shorter));
    batch_add(round->batch, shorter->size, origin);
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
        if (taken && !try_cut(search, first, end, &is_kept, error))
            return false;
        first += !is_kept && taken <= 1;
        pieces = is_kept ? 2 * taken : 1;
    }
    return true;
}

bool generalise(struct round *round, const struct wanted_edges *wanted, struct text *text,
                struct error *error)
{
    struct search search = {round, wanted, text, {0}};
    bool ok = make_pass(&search, statement_at, error) && make_pass(&search, continuation_at, error);
    text_close(&search.shorter);
    return ok;
}
