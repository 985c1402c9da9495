#include "fuzz/mutators/within_message.h"

#include <string.h>
#include <sys/param.h>

enum {
    // One mutant in so many may break its message's line ending or length prefix. The others get
    // past the code that frames messages.
    UNFRAMED_ONE_IN = 8
};

static struct mutant narrow(const struct mutant *session, struct span span)
{
    uint32_t others = session->size - span.size;
    struct mutant mutant = *session;
    mutant.data += span.at;
    mutant.protection = session->protection ? session->protection + span.at : NULL;
    mutant.size = span.size;
    mutant.min_size = session->min_size > others ? session->min_size - others : 1;
    mutant.max_size -= others;
    mutant.focus -= MIN(mutant.focus, span.at);
    if (mutant.donor.size)
        mutant.donor = span_bytes(mutant.donor, message_draw(mutant.donor, mutant.random));
    return mutant;
}

bool message_lend(struct mutant *session, struct lent_message *message)
{
    struct input whole = {session->data, session->size};
    struct span span = session->radius ? message_around(whole, session->focus)
                                       : message_draw(whole, session->random);
    if (span.size == 0 && session->size == session->max_size)
        return false;
    struct length_prefix prefix = {0};
    if (!random_one_in(session->random, UNFRAMED_ONE_IN)) {
        prefix = length_prefix_find(span_bytes(whole, span));
        uint32_t ending = prefix.width ? 0 : line_ending_size(span_bytes(whole, span));
        span.size -= ending < span.size ? ending : 0;
    }
    uint32_t rest = session->size - span_end(span);
    memmove(session->data + session->max_size - rest, session->data + span_end(span), rest);
    if (span.size == 0) { // the operators need a byte to work on
        session->data[span.at] = (uint8_t)random_next(session->random);
        session->protection = NULL;
        session->size++;
        span.size++;
    }
    *message = (struct lent_message){narrow(session, span), span.size, rest, prefix};
    return true;
}

void message_return(struct mutant *session, const struct lent_message *message)
{
    const struct mutant *mutant = &message->mutant;
    if (mutant->size != message->old_size)
        length_prefix_store(message->prefix, mutant->data, mutant->size);
    memmove(mutant->data + mutant->size, session->data + session->max_size - message->rest,
            message->rest);
    session->size = session->size - message->old_size + mutant->size;
}
