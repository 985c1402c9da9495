// The executor for --trace pt: the target runs natively, a fork for each input, and the CPU traces
// it.
#pragma once

#include "exec/forkserver/channel.h"
#include "exec/pt/pt_source.h"
#include "exec/pt/trace_edges.h"

struct hardware_options {
    struct channel_options target;
    struct scratch *scratch;
    struct module_list *modules; // filled as the target loads them
    struct trace_edges *decoding;
    struct pt_source source;
    bool load_once;
    const struct log *log;
    const volatile sig_atomic_t *stop; // the executor's, which also ends a wait for the start
};

// Starts the target and the capture, both bound to the CPU that we are on.
struct executor *hardware_open(const struct hardware_options *options, struct error *error);
