#include "fuzz/mutators/sequence.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/messages.h"

enum {
    MAX_WORDS = 3,  // in a message that is built from tokens
    MAX_HEAD = 32,  // bytes of another message that it may start with
    MAX_ENDING = 2, // bytes
    MAX_BUILT = MAX_HEAD + MAX_WORDS * (TOKEN_MAX_SIZE + 1) + MAX_ENDING,
};

static struct input session_of(const struct mutant *mutant)
{
    return (struct input){mutant->data, mutant->size};
}

static struct span any_message(struct mutant *mutant)
{
    return message_draw(session_of(mutant), mutant->random);
}

// Gives a span another size, and moves what follows it. False if the limits forbid that.
static bool resize(struct mutant *mutant, struct span span, uint32_t size)
{
    uint32_t total = mutant->size - span.size + size;
    if (total < mutant->min_size || total > mutant->max_size)
        return false;
    memmove(mutant->data + span.at + size, mutant->data + span_end(span),
            mutant->size - span_end(span));
    mutant->size = total;
    return true;
}

static void put_separator(struct mutant *mutant, uint32_t at)
{
    memcpy(mutant->data + at, SESSION_SEPARATOR, SEPARATOR_BYTES);
}

static void reverse(uint8_t *bytes, uint32_t size)
{
    for (uint32_t i = 0; i < size / 2; i++) {
        uint8_t byte = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = byte;
    }
}

// `message` may be one of the session's, if it does not come after `previous`.
static bool insert_after(struct mutant *mutant, struct span previous, struct input message)
{
    uint32_t at = span_end(previous);
    if (message.size == 0 || !resize(mutant, (struct span){at, 0}, SEPARATOR_BYTES + message.size))
        return false;
    put_separator(mutant, at);
    memcpy(mutant->data + at + SEPARATOR_BYTES, message.data, message.size);
    return true;
}

static bool insert_before(struct mutant *mutant, struct span next, struct input message)
{
    if (message.size == 0 ||
        !resize(mutant, (struct span){next.at, 0}, message.size + SEPARATOR_BYTES))
        return false;
    memcpy(mutant->data + next.at, message.data, message.size);
    put_separator(mutant, next.at + message.size);
    return true;
}

static bool append(struct mutant *mutant, struct input message)
{
    return insert_after(mutant, message_around(session_of(mutant), mutant->size), message);
}

// Half go to the end, where the target is in the state that the whole session leads to.
static bool insert(struct mutant *mutant, struct input message)
{
    return random_one_in(mutant->random, 2) ? append(mutant, message)
                                            : insert_before(mutant, any_message(mutant), message);
}

static bool duplicate_message(struct mutant *mutant)
{
    struct span message = any_message(mutant);
    return insert_after(mutant, message, span_bytes(session_of(mutant), message));
}

static bool append_copy(struct mutant *mutant)
{
    return append(mutant, span_bytes(session_of(mutant), any_message(mutant)));
}

static bool drop_message(struct mutant *mutant)
{
    struct span message = any_message(mutant);
    if (message.size == mutant->size)
        return false;
    if (span_end(message) == mutant->size)
        message.at -= SEPARATOR_BYTES;
    return resize(mutant, (struct span){message.at, message.size + SEPARATOR_BYTES}, 0);
}

static bool swap_messages(struct mutant *mutant)
{
    struct span a = any_message(mutant), b = any_message(mutant);
    if (a.at == b.at)
        return false;
    struct span first = a.at < b.at ? a : b, second = a.at < b.at ? b : a;
    reverse(mutant->data + first.at, first.size);
    reverse(mutant->data + span_end(first), second.at - span_end(first));
    reverse(mutant->data + second.at, second.size);
    reverse(mutant->data + first.at, span_end(second) - first.at);
    return true;
}

static bool split_message(struct mutant *mutant)
{
    struct span message = any_message(mutant);
    if (message.size < 2)
        return false;
    uint32_t at = message.at + 1 + random_below(mutant->random, message.size - 1);
    if (!resize(mutant, (struct span){at, 0}, SEPARATOR_BYTES))
        return false;
    put_separator(mutant, at);
    return true;
}

static bool join_messages(struct mutant *mutant)
{
    uint32_t end = span_end(any_message(mutant));
    return end + SEPARATOR_BYTES < mutant->size &&
           resize(mutant, (struct span){end, SEPARATOR_BYTES}, 0);
}

static struct input donation(struct mutant *mutant)
{
    struct input donor = mutant->donor;
    return donor.size ? span_bytes(donor, message_draw(donor, mutant->random)) : donor;
}

static bool insert_donation(struct mutant *mutant)
{
    return insert(mutant, donation(mutant));
}

static bool replace_by_donation(struct mutant *mutant)
{
    struct input message = donation(mutant);
    struct span old = any_message(mutant);
    if (message.size == 0 || !resize(mutant, old, message.size))
        return false;
    memcpy(mutant->data + old.at, message.data, message.size);
    return true;
}

// The bytes of a message that come before its content: a binary header, or a line's first word.
static uint32_t head_size(struct input message, struct length_prefix prefix)
{
    if (prefix.width)
        return MAX(prefix.at + prefix.width, prefix.uncounted);
    const uint8_t *space = memchr(message.data, ' ', MIN(message.size, MAX_HEAD));
    return space ? (uint32_t)(space - message.data) + 1 : 0;
}

// Tokens, framed as `model` is.
static uint32_t build_message(struct mutant *mutant, struct input model, uint8_t bytes[MAX_BUILT])
{
    const struct dictionary *dictionary = mutant->dictionary;
    struct length_prefix prefix = length_prefix_find(model);
    uint32_t ending = prefix.width ? 0 : line_ending_size(model);
    uint32_t size = prefix.width || random_one_in(mutant->random, 2) ? head_size(model, prefix) : 0;
    memcpy(bytes, model.data, size);
    for (uint32_t words = 1 + random_below(mutant->random, MAX_WORDS); words-- > 0;) {
        const struct token *token =
            &dictionary->tokens[random_below(mutant->random, (uint32_t)dictionary->count)];
        memcpy(bytes + size, token->bytes, token->size);
        size += token->size;
        if (words > 0 && ending > 0 && bytes[size - 1] != ' ')
            bytes[size++] = ' ';
    }
    memcpy(bytes + size, model.data + model.size - ending, ending);
    length_prefix_store(prefix, bytes, size + ending);
    return size + ending;
}

static bool insert_tokens(struct mutant *mutant)
{
    if (!mutant->dictionary || mutant->dictionary->count == 0)
        return false;
    uint8_t bytes[MAX_BUILT];
    struct input model = span_bytes(session_of(mutant), any_message(mutant));
    return insert(mutant, (struct input){bytes, build_message(mutant, model, bytes)});
}

// Other entries' messages weigh most: each is known to mean something to the target.
const struct havoc_operator sequence_operators[] = {
    {"duplicate message", 1, OPERATOR_RESIZES, duplicate_message},
    {"append copy", 2, OPERATOR_RESIZES, append_copy},
    {"drop message", 3, OPERATOR_RESIZES, drop_message},
    {"swap messages", 2, 0, swap_messages},
    {"split message", 1, OPERATOR_RESIZES, split_message},
    {"join messages", 1, OPERATOR_RESIZES, join_messages},
    {"insert donor's message", 6, OPERATOR_RESIZES, insert_donation},
    {"replace by donor's message", 2, OPERATOR_RESIZES, replace_by_donation},
    {"insert message of tokens", 4, OPERATOR_RESIZES, insert_tokens},
};

const size_t sequence_operator_count = COUNT_OF(sequence_operators);

bool sequence_mutate(struct mutant *mutant)
{
    uint32_t total = 0;
    for (size_t i = 0; i < sequence_operator_count; i++)
        total += sequence_operators[i].weight;
    const struct havoc_operator *drawn = sequence_operators;
    for (uint32_t draw = random_below(mutant->random, total); draw >= drawn->weight; drawn++)
        draw -= drawn->weight;
    return drawn->apply(mutant);
}
