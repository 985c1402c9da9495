// Reads traces, one run at a time, from memory with perf's layout: a control page, a ring of
// records behind it, and the AUX area that holds the packets. The writer is the kernel or a
// soft_ring.
#pragma once

#include "base/error.h"
#include "pt/capture/ring_layout.h"
#include "pt/capture/run_trace.h"

struct code_mapping {
    uint64_t address, offset; // the latter in the file
    char *path;               // or one of the kernel's names, such as "//anon"
};

struct ring {
    struct perf_event_mmap_page *page;
    struct ring_area records, aux;
    uint64_t record_tail, aux_tail; // how far we have read
    uint32_t server;
    // Bytes; its user may set it. A writer with no more room than this may run over unread packets,
    // so the area then counts as full.
    size_t margin;

    // What has been drained of a run, and lasts until the next is. Its user may take packets off
    // the front, as far as a PSB.
    uint8_t *packets;
    size_t size, capacity;
    struct code_mapping *mappings;
    size_t mapping_count, mapping_capacity;
    struct ring_run {
        unsigned flaws;
        bool started;    // a task other than the server has written
        uint64_t end;    // in the AUX area, of the last that one did
        uint32_t worker; // the server's child, until it is seen to exit
        bool taken;
    } run;
};

// `page` must already give the sizes of both areas. `server` is the thread that forks a process for
// each run, or 0: what it writes before a run is left out.
bool ring_open(struct ring *ring, struct perf_event_mmap_page *page, void *aux, uint32_t server,
               struct error *error);
void ring_close(struct ring *ring);

// Copies out what the run has written so far, and hands the room back to the writer. Packets that
// follow a gap are dropped.
void ring_drain(struct ring *ring);

// Drains a run that has ended. Whatever the ring holds, the next run starts clean.
struct run_trace ring_take(struct ring *ring);
