// Text with no grammar, after Grimoire (Blazytko et al., USENIX Security 2019).
#pragma once

#include "fuzz/host.h"
#include "fuzz/i2s/autodict.h"

// Learns fragments from the entries that are text, and recombines them, within a time budget.
struct stage *text_stage(const struct autodict *autodict);
