#include "runtime/session.h"

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/search.h"
#include "runtime/worker.h"

#define LINGER_NANOSECONDS (SECOND / 20) // that the guest gets after the end, for what is due soon

enum {
    PEER_PORT = 40000,
    MAX_EMPTY_LOOKS = 256,
    MAX_JUMPS_UNTIL_CLOSED = 4, // for a guest that keeps an ended connection for a while
};

static const struct endpoint *endpoint(void)
{
    return &SHARED->setup.endpoint;
}

static bool is_stream(void)
{
    return endpoint()->type == SOCK_STREAM;
}

bool session_is_endpoint(const struct address *address)
{
    struct address wanted = address_of(endpoint());
    return search_is_on() || address_equal(&wanted, address);
}

bool session_meets(enum endpoint_role role, int type, const struct address *address)
{
    search_note_socket(role, type, address);
    return endpoint()->role == role && endpoint()->type == type && session_is_endpoint(address);
}

struct address session_peer(void)
{
    struct address address = address_of(endpoint());
    if (endpoint()->role == ENDPOINT_CLIENT)
        return address;
    return address.as.any.sa_family == AF_UNIX
               ? address_wildcard(AF_UNIX)
               : address_with_port(address_reachable(address), PEER_PORT);
}

// The dialogue.

static void publish(const struct session *session)
{
    struct results *results = &SHARED->results;
    struct dialogue_part reply = {true, session->dialogue_size - session->reply_start -
                                            (uint32_t)sizeof reply};
    if (session->is_replying)
        memcpy(results->dialogue + session->reply_start, &reply, sizeof reply);
    results->dialogue_size = session->dialogue_size;
}

static void record(struct guest *guest, bool is_reply, struct buffers buffers, size_t size)
{
    struct session *session = &guest->state.session;
    uint8_t *dialogue = SHARED->results.dialogue;
    struct dialogue_part part = {is_reply, (uint32_t)size};
    if ((guest->running && !SHARED->batch.keeps_dialogue) ||
        session->dialogue_size + sizeof part + size > MAX_DIALOGUE_BYTES)
        return;
    if (!is_reply || !session->is_replying || !is_stream()) {
        memcpy(dialogue + session->dialogue_size, &part, sizeof part);
        session->reply_start = session->dialogue_size;
        session->dialogue_size += sizeof part;
    }
    buffers_drain(buffers, dialogue + session->dialogue_size, size);
    session->dialogue_size += (uint32_t)size;
    session->is_replying = is_reply;
    publish(session);
}

void session_begin_run(struct guest *guest)
{
    if (SHARED->batch.keeps_dialogue)
        publish(&guest->state.session);
}

// The guest's side.

bool session_is_readable(struct guest *guest)
{
    struct session *session = &guest->state.session;
    bool is_readable = session->has_message || session->stage == SESSION_OFFERED ||
                       (session->stage == SESSION_ENDED && endpoint()->type != SOCK_DGRAM);
    session->empty_looks += !is_readable;
    return is_readable;
}

long session_read(struct guest *guest, struct file_transfer *transfer)
{
    struct session *session = &guest->state.session;
    struct session_message *rest = &session->rest;
    if (!session->has_message)
        return 0;
    long moved = buffers_fill(transfer->buffers, 0, rest->bytes, rest->size);
    if (moved < 0)
        return moved;
    uint32_t taken = is_stream() ? (uint32_t)moved : rest->size;
    transfer->was_cut = taken > moved;
    SHARED->results.notes.read_input = true;
    if (!(transfer->flags & MSG_PEEK)) {
        *rest = (struct session_message){rest->bytes + taken, rest->size - taken};
        session->has_message = rest->size;
    }
    return transfer->flags & MSG_TRUNC ? taken : moved;
}

long session_write(struct guest *guest, struct buffers buffers)
{
    long size = buffers_size(buffers);
    if (size > 0 || (size == 0 && !is_stream()))
        record(guest, true, buffers, (size_t)size);
    return size;
}

void session_end(struct guest *guest)
{
    guest->state.session.stage = SESSION_ENDED;
}

void session_drop(struct guest *guest)
{
    struct session *session = &guest->state.session;
    bool has_begun =
        endpoint()->type == SOCK_DGRAM ? session->offset : session->stage >= SESSION_OPEN;
    session->stage = has_begun ? SESSION_DROPPED : SESSION_UNCONNECTED;
    session->file = NULL;
    session->has_message = false;
    guest->state.scheduler.idle = (struct idleness){0};
}

// Our side.

static void send_next(struct guest *guest)
{
    struct session *session = &guest->state.session;
    struct session_message message = {0};
    do
        session->has_message =
            session_next(guest->input.data, guest->input.size, &session->offset, &message);
    while (session->has_message && !message.size && is_stream());
    message.size = is_stream() ? message.size : (uint32_t)smaller(message.size, MAX_DATAGRAM_BYTES);
    session->rest = message;
    if (session->has_message)
        record(guest, false, (struct buffers){(uint64_t)message.bytes, .count = message.size},
               message.size);
    else
        session->stage = SESSION_ENDED;
    SHARED->results.notes.read_input |= !guest->input.size;
}

static enum session_step linger(const struct guest *guest, uint64_t jump)
{
    struct idleness idle = guest->state.scheduler.idle;
    bool is_open = guest->state.session.file && endpoint()->type != SOCK_DGRAM;
    bool waits = jump != NEVER &&
                 (endpoint()->role == ENDPOINT_CLIENT || idle.skipped + jump < LINGER_NANOSECONDS ||
                  (is_open && idle.jumps < MAX_JUMPS_UNTIL_CLOSED));
    return waits ? SESSION_WAITS : SESSION_IS_OVER;
}

enum session_step session_advance(struct guest *guest, uint64_t jump)
{
    struct session *session = &guest->state.session;
    if (!endpoint()->role)
        return search_is_done(guest) ? SESSION_IS_OVER : SESSION_WAITS;
    if (session->stage >= SESSION_ENDED)
        return linger(guest, jump);
    if (!session->file || session->has_message || session->stage == SESSION_OFFERED ||
        (!session->empty_looks && jump != NEVER))
        return SESSION_WAITS;
    if (session->stage == SESSION_OPEN && !guest->running)
        return SESSION_NEEDS_SNAPSHOT;

    if (session->stage == SESSION_OPEN)
        send_next(guest);
    else
        session->stage = SESSION_OFFERED;
    session->empty_looks = 0;
    guest->state.scheduler.idle = (struct idleness){0};
    emulated_note_change(guest, session->file);
    return SESSION_STEPPED;
}

long session_serve_busy_guest(struct thread *thread)
{
    struct session *session = &thread->guest->state.session;
    if (session->empty_looks < MAX_EMPTY_LOOKS || kernel_has_taken_over(thread->guest))
        return SYSCALL_NOT_SERVED;
    switch (session_advance(thread->guest, NEVER)) {
    case SESSION_NEEDS_SNAPSHOT:
        return worker_start_now(thread);
    case SESSION_IS_OVER:
        return scheduler_end_run(thread, ENDING_IDLE);
    default:
        session->empty_looks = 0;
        return SYSCALL_NOT_SERVED;
    }
}

void session_release(struct guest *guest)
{
    struct session *session = &guest->state.session;
    if (session->is_released)
        return;
    session->is_released = true;
    if (search_is_on())
        search_note_release();
    SHARED->results.notes.read_input = true;
    uint64_t offset = session->has_message ? (uint64_t)(session->rest.bytes - guest->input.data)
                                           : session->offset;
    fuzzer_ask((struct question){CALL_REAL_SOCKET,
                                 .arguments = {session->stage == SESSION_DROPPED, offset}});
}
