#include "functions/signatures.h"

#include <sys/param.h>

#include "base/draft.h"

enum {
    NOWHERE = OBSERVED_ARGUMENTS
};

// NULL keeps what the program passed.
struct words {
    const char *at[OBSERVED_ARGUMENTS + 1];
};

static bool holds(const struct observed_call *call, size_t index, enum holding holding)
{
    return index < OBSERVED_ARGUMENTS && call->arguments[index] == holding;
}

// The first, since later registers may only hold what an earlier call left there.
static size_t find(const struct observed_call *call, enum holding holding)
{
    size_t index = 0;
    while (index < NOWHERE && !holds(call, index, holding))
        index++;
    return index;
}

// There is always a `_`, so that the program sets up whatever the function relies on.
static char *spell(struct words words)
{
    size_t count = OBSERVED_ARGUMENTS, replaced = 0;
    while (count && !words.at[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        replaced += words.at[i] != NULL;
    count += replaced == count;

    struct draft text;
    FILE *out = draft_open(&text);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%s", i ? ", " : "", words.at[i] ? words.at[i] : "_");
    return draft_finish(&text);
}

static void add(struct candidate *candidate, struct words words)
{
    size_t count = 0;
    while (candidate->signatures[count])
        count++;
    candidate->signatures[count] = spell(words);
}

// False if no argument holds that.
static bool add_replacing(struct candidate *candidate, const struct observed_call *call,
                          enum holding holding, const char *word)
{
    struct words words = {0};
    size_t index = find(call, holding);
    words.at[index] = word;
    if (index != NOWHERE)
        add(candidate, words);
    return index != NOWHERE;
}

static size_t find_size(const struct observed_call *call, size_t data)
{
    if (holds(call, data + 1, HOLDS_SIZE))
        return data + 1;
    if (holds(call, data - 1, HOLDS_SIZE))
        return data - 1;
    // A string needs none, so one that lies further away is likely to be left over.
    return holds(call, data, HOLDS_BYTES) && holds(call, data + 2, HOLDS_SIZE) ? data + 2 : NOWHERE;
}

static void add_buffer(struct candidate *candidate, const struct observed_call *call)
{
    size_t data = MIN(find(call, HOLDS_BYTES), find(call, HOLDS_STRING));
    // --function has no word for an end, which would go on pointing into the seed.
    if (data == NOWHERE || holds(call, data + 1, HOLDS_END))
        return;
    struct words words = {0};
    size_t size = find_size(call, data);
    if (size != NOWHERE) {
        words.at[data] = "data";
        words.at[size] = "size";
        add(candidate, words);
    }
    if (!holds(call, data, HOLDS_STRING))
        return;
    // The function may rely on the NUL as well as on the size, or take no size at all.
    words.at[data] = "string";
    if (size != NOWHERE)
        add(candidate, words);
    words.at[size] = NULL;
    add(candidate, words);
}

bool signatures_derive(struct candidate *candidate, const struct observed_call *call)
{
    if (call->opens_input && call->reads_input) {
        add_replacing(candidate, call, HOLDS_PATH, "path");
    } else if (call->reads_input) {
        if (!add_replacing(candidate, call, HOLDS_STREAM, "file"))
            add_replacing(candidate, call, HOLDS_DESCRIPTOR, "fd");
        add(candidate, (struct words){0});
    } else {
        add_buffer(candidate, call);
        // The stream may have buffered the seed, so it cannot be kept.
        add_replacing(candidate, call, HOLDS_STREAM, "file");
    }
    return candidate->signatures[0];
}
