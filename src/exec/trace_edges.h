// From the PT packets of a run to its edge set: all that --trace pt and --trace pt-soft share.
//
//     trace_edges_add_module for each module, and trace_edges_configure, whenever they change
//     trace_edges_run_batch, whose `run_one` calls trace_edges_decode_run, and before that
//         trace_edges_decode_part while a long run lasts
#pragma once

#include "exec/back_end.h"
#include "pt/capture/run_trace.h"
#include "pt/trace_file.h"

struct trace_edges {
    const struct executor_setup *target;
    enum trace_origin origin;
    struct trace_setup setup;
    struct code_images images;
    uint32_t *module_indices; // by image
    size_t module_capacity;

    struct decoder *decoder; // NULL until a trace needs it
    uint32_t *ids;           // by the decoder's id: one more than the table's, or 0 until it is hit
    size_t id_capacity;
    bool distrusts_fast; // it has disagreed with libipt

    struct edge_hit *hits; // of the batch's runs, one after another
    size_t hit_count, hit_capacity;
    // What the parts of a long run have given so far.
    uint32_t *part_counts; // by the table's id
    size_t part_capacity;
    bool has_parts;
    unsigned part_flaws; // of enum decode_flaw
    struct edge_hit *startup_edges;
    struct error why_lost[BATCH_MAX_INPUTS];
    bool unlucky; // the last trace has a flaw that the same input need not cause again

    // What is kept: the start-up's packets, then the last run's.
    uint8_t *packets;
    size_t startup_size, packet_size, packet_capacity;
    unsigned capture_flaws;
    bool has_run; // a run has left a trace, whole or not
};

// The struct must not move while it is open. Closing a zeroed one does nothing.
void trace_edges_open(struct trace_edges *self, const struct executor_setup *target,
                      enum trace_origin origin);
void trace_edges_close(struct trace_edges *self);

// Makes known that a module lies at its ELF addresses plus `bias`. The decoder needs every module
// within the filters, traced or not. Adding one again at the same place does nothing.
bool trace_edges_add_module(struct trace_edges *self, const struct module *module, uint64_t bias,
                            struct error *error);
// Forgets every module, for a target that has started anew with another layout.
void trace_edges_forget_modules(struct trace_edges *self);
// Says how the traces from now on are made. A change empties the decoder's caches.
void trace_edges_configure(struct trace_edges *self, const struct trace_setup *setup);

// Decodes what ran before the snapshot, which every run shares. The edges last until the next call.
bool trace_edges_decode_startup(struct trace_edges *self, struct run_trace trace,
                                struct edge_set *startup_edges, struct error *error);

// Decodes all but the end of the packets that a run has written so far, and keeps the edges for
// trace_edges_decode_run. Moves the rest to the front, and returns its size. Not for a
// trace that is to be saved.
size_t trace_edges_decode_part(struct trace_edges *self, uint8_t *packets, size_t size);
// For a run that will not be decoded to its end.
void trace_edges_forget_parts(struct trace_edges *self);

// Gives `run`, whose outcome is set, its edges and branches. If the trace is incomplete the run
// becomes OUTCOME_LOST instead, with a static text for the reason. A hang stays one, with whatever
// edges can be had.
void trace_edges_decode_run(struct trace_edges *self, struct run_trace trace, struct run *run);

// Runs a batch for an executor that has `traces`, one input at a time. A run that is lost by
// chance, as to an overflow, is tried again.
bool trace_edges_run_batch(struct executor *executor,
                           bool (*run_one)(struct executor *executor, struct input input,
                                           struct run *run, struct error *error),
                           const struct input *inputs, size_t count, struct run *runs,
                           struct error *error);

// Writes the last run, whole or not, as a trace file. Needs the configuration's `keep_packets`.
bool trace_edges_save(const struct trace_edges *self, const char *path, struct error *error);
