// Fuzzing behind deflate, zlib, gzip and base64.
#pragma once

#include "fuzz/host.h"
#include "fuzz/i2s/autodict.h"

// Solves comparisons and runs havoc in the decoded bytes of one of the entry's layers.
struct stage *layer_stage(struct autodict *autodict);
