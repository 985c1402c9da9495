// The general registers that we name, by their encodings.
#pragma once

enum {
    RAX = 0,
    RCX = 1, // the one that sequences borrow: jrcxz tests it without flags
    RDX = 2,
    RSP = 4,
    RBP = 5,
    RSI = 6,
    RDI = 7,
    R8 = 8,
    R9 = 9,
};
