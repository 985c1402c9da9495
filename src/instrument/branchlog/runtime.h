// The runtime's own entries in the log of transfers.
#pragma once

#include "runtime/fuzzer.h"

static inline void transfers_hand_over(void)
{
    fuzzer_ask((struct question){.kind = CALL_LOG_FULL});
}

// A signal has come before the guest's instruction at `address`.
static inline void transfers_note_interruption(uint64_t address)
{
    struct transfer_log *log = &SHARED->transfers;
    if (!SHARED->setup.log_transfers)
        return;
    uint32_t index = log->count % TRANSFER_LOG_ENTRIES;
    log->destinations[index] = address;
    log->kinds[index] = TRANSFER_INTERRUPTION;
    atomic_signal_fence(memory_order_release); // we may be killed at any instruction
    log->count = index + 1;
    if (index + 1 == TRANSFER_LOG_ENTRIES)
        transfers_hand_over();
}
