// The log of the transfers of control that Intel PT would report.
#pragma once

#include "abi/clients.h"

enum {
    TRANSFER_LOG_ENTRIES = 1 << 16
};

// The ways in which control comes to a destination.
enum transfer {
    TRANSFER_PASSED, // a conditional branch
    TRANSFER_TAKEN,
    TRANSFER_INDIRECT,     // a jump, a call or a return
    TRANSFER_CROSSING,     // a direct jump or call, into or out of traced code
    TRANSFER_SYSTEM_CALL,  // it has no destination
    TRANSFER_INTERRUPTION, // a signal; the destination is the instruction that has not run
    TRANSFER_ARRIVAL,      // from the kernel
};

// Whoever fills the last entry has the fuzzer empty the log.
struct transfer_log {
    uint32_t count;
    uint8_t cloned; // the run has threads or children, whose entries are mixed
    uint8_t kinds[TRANSFER_LOG_ENTRIES];
    uint64_t destinations[TRANSFER_LOG_ENTRIES];
};

FITS_CLIENT_MEMORY(branchlog, struct transfer_log);
