#include "backends/dbt/real_socket.h"

#include <sys/param.h>

#include "exec/socket_driver.h"
#include "sandbox/process_tree.h"

// Looking at the target's processes takes time from them, so a busy target is looked at ever less.
enum {
    SHORTEST_TICK_MICROS = 50,
    LONGEST_TICK_MICROS = 2000,
};

bool real_socket_open(struct real_socket *socket, struct engine *engine, struct input session,
                      struct error *error)
{
    struct channel *channel = &engine->channel;
    const uint64_t *arguments = channel->shared->calls.arguments;
    uint32_t offset = (uint32_t)MIN(arguments[1], session.size);
    if (!socket->server && channel->target->endpoint.role && !arguments[0]) {
        struct input rest = {session.data + offset, session.size - offset};
        socket->has_whole_session = session.size && !offset;
        socket->driver = socket_driver_open(channel->target, rest, error);
        if (!socket->driver)
            return false;
    }
    if (!socket->server)
        socket->server = process_parent(channel->shared->server.worker);
    socket->tick_us = 4 * SHORTEST_TICK_MICROS;
    engine->keeps_orphans = true;
    channel_answer_worker(channel, 0);
    return true;
}

bool real_socket_step(struct real_socket *socket, const struct engine *engine)
{
    const struct shared *shared = engine->channel.shared;
    bool is_at_rest = !engine_is_busy(engine, socket->server);
    socket->tick_us =
        is_at_rest ? SHORTEST_TICK_MICROS : MIN(2 * socket->tick_us, LONGEST_TICK_MICROS);
    if (socket->driver)
        return socket_driver_step(socket->driver, is_at_rest);
    return is_at_rest && (shared->setup.endpoint.role || shared->results.search.count);
}

static void add_turns(struct dialogue *dialogue, struct input turns)
{
    struct dialogue_turn turn;
    for (uint32_t offset = 0; dialogue_next(turns, &offset, &turn);)
        dialogue_add(dialogue, turn);
}

struct input real_socket_dialogue(struct real_socket *socket, const struct engine *engine)
{
    const struct results *results = &engine->channel.shared->results;
    socket->dialogue.size = socket->dialogue.last = 0;
    add_turns(&socket->dialogue,
              (struct input){results->dialogue, MIN(results->dialogue_size, MAX_DIALOGUE_BYTES)});
    if (socket->driver)
        add_turns(&socket->dialogue, socket_driver_dialogue(socket->driver));
    return (struct input){socket->dialogue.bytes, (uint32_t)socket->dialogue.size};
}

void real_socket_close(struct real_socket *socket, struct engine *engine)
{
    if (socket->driver && socket->has_whole_session && !socket_driver_dialogue(socket->driver).size)
        engine->channel.shared->results.notes.read_input = false;
    socket_driver_close(socket->driver);
    socket->driver = NULL;
    socket->server = 0;
    engine->keeps_orphans = false;
}
