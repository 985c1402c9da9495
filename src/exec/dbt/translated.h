// The executor for --trace translate and, given a tracer, for --trace pt-soft.
#pragma once

#include "base/log.h"
#include "coverage/edge_table.h"
#include "exec/forkserver/channel.h"
#include "model/modules.h"

struct translated_options {
    struct channel_options target;
    struct scratch *scratch;
    struct module_list *modules; // filled as the target loads them
    struct edge_table *edges;
    bool load_once;
    const struct log *log;
    const volatile sig_atomic_t *stop; // the executor's, which also ends a wait for the start
};

// Starts the target. It forks for each input until told otherwise.
struct executor *translated_open(const struct translated_options *options, struct error *error);

// Whether workers restore themselves from now on.
void translated_set_restore(struct executor *executor, bool restore);
// How many runs have ended in a restore.
uint64_t translated_restores(const struct executor *executor);
