// The graph of a build of shapes.S, and its places by label.
#pragma once

#include <criterion/criterion.h>

#include "model/cfg/cfg.h"

struct sample {
    struct image image;
    struct cfg cfg;
};

// The sample must not move.
void sample_open(struct sample *sample, const char *path);
void sample_close(struct sample *sample);

uint64_t address_of(const char *label);
// The block that holds the label.
uint32_t block_of(const struct sample *sample, const char *label);
