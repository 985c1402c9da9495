// The writing side of perf's layout, in software: what the CPU and the kernel do for real traces.
//
//     soft_ring_open(&writer, size);
//     ring_open(&reader, writer.page, writer.aux.bytes, 0, error);
//     for each run:
//         soft_ring_write(&writer, packets, size), any number of times
//         soft_ring_stop(&writer, 0);
//         decode ring_take(&reader);
//         soft_ring_enable(&writer);
#pragma once

#include <stdbool.h>

#include "pt/capture/ring_layout.h"

struct soft_ring {
    struct perf_event_mmap_page *page;
    struct ring_area records, aux;
    uint64_t record_head, aux_head; // what has been published
    uint64_t pending;               // bytes written since the last stop
    uint64_t lost_records;
    struct record_task task; // whom records name as running; the caller may set it
    bool disabled;           // by a truncation
};

// A ring in memory of its own, whose AUX area is `aux_size` rounded up to a power of two.
void soft_ring_open(struct soft_ring *ring, size_t aux_size);
void soft_ring_close(struct soft_ring *ring);

// A ring in the caller's memory, which `page` describes. It needs no closing.
struct soft_ring soft_ring_over(struct perf_event_mmap_page *page, void *aux);

// Appends packets. If they do not all fit, it keeps those that do, reports the truncation, returns
// false and drops everything until soft_ring_enable.
bool soft_ring_write(struct soft_ring *ring, const void *bytes, size_t size);
void soft_ring_enable(struct soft_ring *ring);

// Publishes what was written, with a PERF_RECORD_AUX that carries `flags` (PERF_AUX_FLAG_*).
void soft_ring_stop(struct soft_ring *ring, uint64_t flags);

// Publishes any record, or counts it as lost. `size` is a multiple of 8.
void soft_ring_record(struct soft_ring *ring, uint32_t type, uint16_t misc, const void *body,
                      uint16_t size);
