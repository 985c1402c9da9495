// The client that counts edges.
#pragma once

#include "instrument/client.h"
#include "instrument/edges/slots.h"

const struct slots *edges_slots(const struct client *edges);
