// The edges in a perf.data file: file.h, programs.h and streams.h, and then a decoder.
#pragma once

#include "model/modules.h"
#include "pt/decoder.h"

struct perf_request {
    enum decoder_kind decoder;
    struct module_filter modules;
    const char *cache; // perf's folder of files by build id, or NULL
    // Called for each stream. `names` has each image's file name; nothing outlasts the call.
    void (*take)(void *context, const struct decoder *decoder, struct edge_set edges,
                 const struct code_images *images, const char *const *names);
    void *context;
};

struct perf_result {
    bool overflowed, lost; // the edges lack what the CPU dropped, or what the kernel did
    uint64_t streams, handed_over;
};

// It may fail after it has given the edges that it could find.
bool perf_edges(const char *path, const struct perf_request *request, struct perf_result *result,
                struct error *error);
