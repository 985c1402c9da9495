// Base64, in the lines and the alphabet in which it was found.
#pragma once

#include "fuzz/layers/layer.h"

// Reads what starts at `layer->at`. Gives it a size whether or not that is base64.
bool base64_find(struct encoded_span *layer, struct input input);

uint32_t base64_size(struct base64_style style, uint32_t plain_size);
void base64_encode(struct base64_style style, struct input plain, uint8_t *out);
