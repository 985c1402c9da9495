// The fuzzer's end of the connection to an AFL fork server, which carries 32-bit words.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    AFL_CONTROL_FD = 198 // the server reads this descriptor, and writes to the next
};

enum afl_wire_fault {
    WIRE_CLOSED,
    WIRE_SILENT, // until the deadline
    WIRE_STOPPED,
};

struct afl_wire {
    int socket;
    uint64_t deadline;                 // on clock_micros; 0 is none
    const volatile sig_atomic_t *stop; // as in an executor; or NULL
    enum afl_wire_fault fault;         // why the last call failed
};

// Sets the deadline this far ahead; 0 is never.
void afl_wire_allow(struct afl_wire *wire, uint32_t milliseconds);

bool afl_wire_send(struct afl_wire *wire, uint32_t word);
// Waits until there is something to receive.
bool afl_wire_await(struct afl_wire *wire);
bool afl_wire_receive(struct afl_wire *wire, void *data, size_t size);
