#include "backends/afl/afl_wire.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"

enum {
    // How long a request to stop can go unseen, if it comes just before a wait.
    WAIT_SLICE_MICROS = 50 * 1000
};

void afl_wire_allow(struct afl_wire *wire, uint32_t milliseconds)
{
    wire->deadline = milliseconds ? clock_micros() + milliseconds * 1000UL : 0;
}

static bool give_up(struct afl_wire *wire, enum afl_wire_fault fault)
{
    wire->fault = fault;
    return false;
}

bool afl_wire_send(struct afl_wire *wire, uint32_t word)
{
    return send(wire->socket, &word, sizeof word, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof word ||
           give_up(wire, WIRE_CLOSED);
}

// Looks once more after the deadline, so that our own lateness is not blamed on the target.
static bool await_event(struct afl_wire *wire)
{
    while (!(wire->stop && *wire->stop)) {
        uint64_t left = WAIT_SLICE_MICROS;
        if (wire->deadline) {
            uint64_t now = clock_micros();
            left = now < wire->deadline ? MIN(left, wire->deadline - now) : 0;
        }
        struct timespec slice = {.tv_nsec = (long)left * 1000};
        if (ppoll(&(struct pollfd){wire->socket, POLLIN, 0}, 1, &slice, NULL) > 0)
            return true;
        if (!left)
            return give_up(wire, WIRE_SILENT);
    }
    return give_up(wire, WIRE_STOPPED);
}

bool afl_wire_await(struct afl_wire *wire)
{
    char byte;
    return await_event(wire) && (recv(wire->socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 1 ||
                                 give_up(wire, WIRE_CLOSED));
}

bool afl_wire_receive(struct afl_wire *wire, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (!await_event(wire))
            return false;
        ssize_t got = recv(wire->socket, (char *)data + done, size - done, MSG_DONTWAIT);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EAGAIN)
            return give_up(wire, WIRE_CLOSED);
    }
    return true;
}
