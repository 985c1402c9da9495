#include "exec/socket_driver.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "exec/dialogue.h"
#include "exec/peer_socket.h"

enum {
    USUAL_PATIENCE_MS = 1000,
    READS_PER_STEP = 64, // so that a target that writes for ever still meets its time-out
    READ_BYTES = 1 << 16,
};

struct socket_driver {
    struct peer_socket peer;
    enum {
        STAGE_CONNECTING,
        STAGE_SENDING,
        STAGE_HALF_CLOSED,
        STAGE_CLOSED,
    } stage;
    uint64_t opened_us, patience_us;
    struct input session;
    uint32_t offset;               // of the next message
    struct session_message unsent; // the rest of the last one
    bool is_sending;               // there is such a rest, if only an empty datagram
    bool has_target_closed;
    struct dialogue dialogue;
};

struct socket_driver *socket_driver_open(const struct executor_setup *setup, struct input session,
                                         struct error *error)
{
    struct socket_driver *driver = allocate(1, sizeof *driver);
    driver->session = session;
    driver->opened_us = clock_micros();
    socket_driver_set_patience(driver, USUAL_PATIENCE_MS);
    if (peer_socket_open(&driver->peer, setup->scratch, &setup->endpoint, error))
        return driver;
    socket_driver_close(driver);
    return NULL;
}

void socket_driver_close(struct socket_driver *driver)
{
    if (!driver)
        return;
    peer_socket_close(&driver->peer);
    free(driver->dialogue.bytes);
    free(driver);
}

void socket_driver_set_patience(struct socket_driver *driver, uint32_t patience_ms)
{
    driver->patience_us = patience_ms * 1000ULL;
}

static bool is_type(const struct socket_driver *driver, int type)
{
    return driver->peer.endpoint.type == type;
}

// Says whether there were any. Taking them may wake a target that was waiting to write more.
static bool take_replies(struct socket_driver *driver)
{
    uint8_t bytes[READ_BYTES];
    int reads = 0;
    for (; reads < READS_PER_STEP; reads++) {
        ssize_t got = peer_socket_receive(&driver->peer, bytes, sizeof bytes);
        if (got < 0 || (got == 0 && !is_type(driver, SOCK_DGRAM))) {
            driver->has_target_closed |= got == 0 || errno != EAGAIN;
            break;
        }
        struct dialogue_turn turn = {true, {bytes, (uint32_t)got}};
        if (is_type(driver, SOCK_STREAM))
            dialogue_extend(&driver->dialogue, turn);
        else
            dialogue_add(&driver->dialogue, turn);
    }
    return reads > 0;
}

// Says whether anything went out.
static bool send_rest(struct socket_driver *driver)
{
    struct session_message *unsent = &driver->unsent;
    ssize_t sent = peer_socket_send(&driver->peer, unsent->bytes, unsent->size);
    if (sent < 0) {
        driver->has_target_closed |= errno != EAGAIN;
        return false;
    }
    unsent->bytes += sent;
    unsent->size -= (uint32_t)sent;
    driver->is_sending = unsent->size > 0;
    return true;
}

static bool start_message(struct socket_driver *driver)
{
    struct session_message *message = &driver->unsent;
    do {
        if (!session_next(driver->session.data, driver->session.size, &driver->offset, message))
            return false;
    } while (!message->size && is_type(driver, SOCK_STREAM));
    if (!is_type(driver, SOCK_STREAM))
        message->size = MIN(message->size, MAX_DATAGRAM_BYTES);
    struct dialogue_turn turn = {false, {message->bytes, message->size}};
    driver->is_sending = true;
    if (!send_rest(driver))
        return false;
    dialogue_add(&driver->dialogue, turn);
    return true;
}

// A target at rest that leaves no room for the rest of a message has stopped reading.
static void go_on(struct socket_driver *driver)
{
    if (driver->stage == STAGE_HALF_CLOSED) {
        peer_socket_close(&driver->peer);
        driver->stage = STAGE_CLOSED;
    } else if (driver->has_target_closed || driver->is_sending || !start_message(driver)) {
        if (!is_type(driver, SOCK_DGRAM))
            shutdown(driver->peer.fd, SHUT_WR);
        driver->stage = STAGE_HALF_CLOSED;
    }
}

static bool make_contact(struct socket_driver *driver, bool is_at_rest)
{
    if (!is_at_rest && driver->peer.endpoint.role == ENDPOINT_SERVER)
        return false;
    if (!peer_socket_connect(&driver->peer))
        return is_at_rest && clock_micros() - driver->opened_us >= driver->patience_us;
    driver->stage = STAGE_SENDING;
    take_replies(driver);
    return false;
}

// Whatever we do may wake the target, so that `is_at_rest` holds for one action only.
bool socket_driver_step(struct socket_driver *driver, bool is_at_rest)
{
    if (driver->stage == STAGE_CONNECTING)
        return make_contact(driver, is_at_rest);
    if (driver->stage == STAGE_CLOSED)
        return is_at_rest;
    bool has_acted = take_replies(driver);
    if (driver->stage == STAGE_SENDING && driver->is_sending)
        has_acted |= send_rest(driver);
    if (is_at_rest && !has_acted)
        go_on(driver);
    return false;
}

bool socket_driver_has_unread(const struct socket_driver *driver)
{
    return peer_socket_has_unread(&driver->peer);
}

struct input socket_driver_dialogue(const struct socket_driver *driver)
{
    return (struct input){driver->dialogue.bytes, (uint32_t)driver->dialogue.size};
}
