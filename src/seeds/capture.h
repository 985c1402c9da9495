// Seeds from a packet capture.
#pragma once

#include "abi/session.h"
#include "seeds/seeds.h"

// Adds a session named PATH#N for each connection or UDP flow on the endpoint's port, with the
// messages of the side that talks to the target. It is an error if there is none.
bool capture_add(struct seed_list *list, const char *path, struct input file,
                 const struct endpoint *endpoint, const struct log *log, struct error *error);
