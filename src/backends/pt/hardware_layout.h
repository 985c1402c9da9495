// Keeps three things in step: where the target's modules lie, what the CPU traces, and what code
// the decoder has.
#pragma once

#include "backends/forkserver/engine.h"
#include "exec/trace_edges.h"
#include "pt/capture/capture.h"

struct hardware_layout {
    struct engine *engine;
    struct capture *capture;
    struct trace_edges *decoding;
    int vdso_fd;                 // a file that holds the vDSO, or -1
    size_t server_count;         // how many of the engine's loaded modules every run starts with
    struct loaded_module *known; // those that the filters and the decoder are set up for
    size_t known_count;
};

enum layout_news {
    LAYOUT_KNOWN,   // the run's trace can be decoded
    LAYOUT_CHANGED, // it loaded a library that the filters knew nothing of
    LAYOUT_REUSED,  // it had two libraries at one address in turn, which no decoder can follow
};

void hardware_layout_open(struct hardware_layout *layout, struct engine *engine,
                          struct capture *capture, struct trace_edges *decoding);
void hardware_layout_close(struct hardware_layout *layout);

// Sets the filters and the decoder up for the engine's loaded modules as they now are.
bool hardware_layout_apply(struct hardware_layout *layout, struct error *error);

// Makes the engine's loaded modules those of the run that was just collected.
enum layout_news hardware_layout_follow(struct hardware_layout *layout);
