// The input as arguments: --input argv. src/runtime/arguments.c does the same in a translated run.
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "exec/input/mode.h"

struct word_array {
    char **items; // NULL-terminated
    size_t count, capacity;
};

static void add_word(struct word_array *words, const char *word)
{
    RESERVE(words->items, words->capacity, words->count + 2);
    words->items[words->count++] = format_string("%s", word);
}

static void add_split(struct word_array *words, const char *word, const char *mark,
                      struct input input)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    fwrite(word, 1, (size_t)(mark - word), out);
    if (input.size)
        fwrite(input.data, 1, input.size, out);
    fputs(mark + strlen("@@"), out);
    char *text = draft_finish(&draft);
    for (size_t at = 0; at < draft.size; at += strlen(text + at) + 1)
        add_word(words, text + at);
    free(text);
}

static char **fill_arguments(char *const *arguments, struct input input)
{
    struct word_array words = {0};
    add_word(&words, arguments[0]);
    bool is_filled = false;
    for (char *const *word = arguments + 1; *word; word++) {
        const char *mark = is_filled ? NULL : strstr(*word, "@@");
        if (mark)
            add_split(&words, *word, mark, input);
        else
            add_word(&words, *word);
        is_filled |= mark != NULL;
    }
    return words.items;
}

static bool is_asked_for(const struct target_config *config, const struct program *program)
{
    (void)program;
    return config->input_place && !config_input_variable(config);
}

const struct input_mode arguments_mode = {
    .applies = is_asked_for,
    .put = scratch_put_input,
    .fill_arguments = fill_arguments,
    .route = INPUT_IN_ARGUMENTS,
    .unread_remedy = "check that it gets as far as its arguments, with `truzz-pt run`",
};
