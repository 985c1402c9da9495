// A back end is one source of edges, as --trace names it. It states what it can do, and opens
// executors.
#pragma once

#include "abi/session.h"
#include "base/log.h"
#include "coverage/edge_table.h"
#include "exec/allocators.h"
#include "exec/config.h"
#include "exec/executor.h"
#include "harness/harness.h"
#include "model/program.h"
#include "sandbox/scratch.h"

// What all executors of one target share. It must outlive them.
struct executor_setup {
    const struct target_config *config;
    const struct program *program;
    struct scratch *scratch;
    const struct input_mode *input;
    struct module_list *modules; // filled as the target loads them
    struct edge_table *edges;
    const struct log *log;
    const struct harness *harness; // if functions are called in place of main; or NULL
    struct endpoint endpoint;      // if the input is a session
    bool leaves_waiting_parent;    // likewise: see runtime/daemon.h
    struct named_allocators allocators;
};

struct back_end {
    const char *name;
    bool has_addresses;     // its edges lie in modules
    bool takes_driver;      // it can call functions in place of main
    bool makes_packets;     // of Intel PT, which `record` can save
    bool sees_system_calls; // so it serves the input from memory, and can restore a worker in place

    // Whether it can run this program on this machine, and what to do if not. May be NULL.
    bool (*check)(const struct target_config *config, const struct program *program,
                  struct error *cause);
    const char *remedy;
    // Why --trace auto should take it ahead of the translator, or NULL. May be NULL.
    const char *(*suits)(const struct target_config *config, const struct program *program);
    // Starts the target.
    struct executor *(*open)(const struct executor_setup *setup, struct error *error);
};
