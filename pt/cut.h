// Cuts a trace in two at a PSB. Each part is a whole trace, which starts and ends outside the
// filters, and the edges of the two add up to those of the original. So a trace of any length can
// be decoded in bounded memory. Its returns must not be compressed.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Hands `decode` the first part of the `size` bytes at `trace`, which is all but some 64 KiB. Moves
// the second to `trace`, and returns its size. Without a PSB to cut at, it only returns `size`.
size_t trace_cut(uint8_t *trace, size_t size,
                 void (*decode)(void *context, const uint8_t *part, size_t size), void *context);
