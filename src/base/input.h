// The bytes that a target is run on. Whoever made them owns them.
#pragma once

#include <stdint.h>

struct input {
    const uint8_t *data;
    uint32_t size;
};
