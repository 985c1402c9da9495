// Finds out whether a target with no other way in waits on a socket, and on which. It is run once
// under the translator, with emulated sockets to which nothing comes.
#pragma once

#include "exec/back_end.h"

// If so, sets `input`, `endpoint` and `leaves_waiting_parent`, and says which socket it took. Fails
// only for a --port that the target does not use. A long time-out, of one run, lets it take longer
// to start.
bool socket_search(struct executor_setup *setup, uint32_t timeout_ms, struct error *error);
