// The instrumentation clients. Each is the folder of its name in src/instrument, where NAME_client
// makes its half in the fuzzer and NAME_runtime is its half in the target.
#pragma once

#include <stdint.h>

// Each with the bytes of memory that its halves share. They work on an instruction, and read a run,
// in this order.
#define CLIENTS(X)                                                                                 \
    X(CASES, cases, 1 << 20)                                                                       \
    X(EDGES, edges, 0) /* it has the counters of struct shared */                                  \
    X(CMPLOG, cmplog, 6 << 20)                                                                     \
    X(HEAPCHECK, heapcheck, 5 << 20)                                                               \
    X(DEFINEDNESS, definedness, 128) /* beside the heap checker */                                 \
    X(CALLS, calls, 2 << 20)                                                                       \
    X(SCHEDULES, schedules, 2 << 20)                                                               \
    X(BRANCHLOG, branchlog, 1 << 20)

#define CLIENT_ID(NAME, name, bytes)     CLIENT_##NAME,
#define CLIENT_MEMORY(NAME, name, bytes) _Alignas(64) uint8_t name[bytes];

enum client_id {
    CLIENTS(CLIENT_ID) CLIENT_COUNT
};

#define CLIENT_BIT(id) (1U << (id))

// Those of the checker.
#define CHECKER_CLIENTS (CLIENT_BIT(CLIENT_HEAPCHECK) | CLIENT_BIT(CLIENT_DEFINEDNESS))

struct client_memory {
    CLIENTS(CLIENT_MEMORY)
};

#define FITS_CLIENT_MEMORY(name, type)                                                             \
    _Static_assert(sizeof(type) <= sizeof((struct client_memory *)0)->name, "abi/clients.h")
