// Code that takes the address of a function, and so may have it called later.
#pragma once

#include "model/cfg/cfg.h"

// `block` names the function that starts at `entry`, or names the nearest place in data before a
// pointer to it, which is likely to be a table of them.
typedef void pointer_visitor(void *context, uint32_t block, uint32_t entry);

void pointers_visit(const struct cfg *cfg, pointer_visitor *visit, void *context);
