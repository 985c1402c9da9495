// Returns. The guest's stack holds the guest's own addresses, so a return looks its destination up:
// the low 16 bits choose a chain of landing pads, each of which knows one return address.
#pragma once

#include "translate/translator.h"

// Makes every chain empty.
void returns_open(struct translator *translator);

// Emits a plain `ret`. It borrows rcx.
void returns_emit_return(struct translator *translator);

bool returns_has_pad(const struct translator *translator, uint64_t address);
// Emits the pad, and the code at the address or a jump to it. Gives the host address of that.
uint32_t returns_add_pad(struct translator *translator, uint64_t address);
