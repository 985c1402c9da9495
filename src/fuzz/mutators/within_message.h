// Lends one message of a session to the havoc operators, as a mutant of its own.
#pragma once

#include "fuzz/messages.h"
#include "fuzz/mutant.h"

struct lent_message {
    struct mutant mutant;
    uint32_t old_size;
    uint32_t rest; // bytes of the session after it, which wait at the end of the buffer
    struct length_prefix prefix;
};

// Takes the message at the session's focus, or any. False if that is empty and cannot grow.
bool message_lend(struct mutant *session, struct lent_message *message);

// The session's protection is out of step afterwards.
void message_return(struct mutant *session, const struct lent_message *message);
