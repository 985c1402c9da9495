#include "seeds/replayable.h"

#include <string.h>

// Takes a message off the front of `rest`, if a whole one is there.
static bool take_message(struct input *rest, struct input *message)
{
    uint32_t size;
    if (rest->size < sizeof size)
        return false;
    memcpy(&size, rest->data, sizeof size);
    uint32_t available = rest->size - (uint32_t)sizeof size;
    if (size == 0 || size > available)
        return false;
    *message = (struct input){rest->data + sizeof size, size};
    *rest = (struct input){message->data + size, available - size};
    return true;
}

bool is_replayable(struct input file)
{
    for (struct input message; take_message(&file, &message);)
        if (file.size == 0)
            return true;
    return false;
}

void replayable_read(struct input file, struct session_writer *session)
{
    for (struct input message; take_message(&file, &message);) {
        session_write(session, message.data, message.size);
        session_end_message(session);
    }
}
