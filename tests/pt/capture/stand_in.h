// The kernel's side of capture, for machines without Intel PT. It refuses what the kernel refuses,
// and after a truncation it misbehaves as Linux's driver was seen to.
#pragma once

#include "pt/capture/capture.h"
#include "pt/capture/soft_ring.h"

#define STAND_IN_SERVER 700
#define STAND_IN_CPU    3

struct stand_in {
    struct perf_calls calls;
    char *sys_root;
    unsigned address_ranges;
    pid_t server; // STAND_IN_SERVER and STAND_IN_CPU, unless a real one takes their place
    int cpu;

    size_t lock_limit;     // bytes
    int short_of_memory;   // the errno for a map past that limit
    unsigned failing_call; // counted from 1 over all calls that can fail; 0 for none
    int failure;           // its errno
    unsigned calls_made;
    int probe_failure[2]; // the errnos for an event on the caller itself, and for its filter

    struct perf_event_attr attr; // of the PT event
    bool pinned, event_open, anchored, enabled;
    unsigned events; // opened on the server so far
    char filter[256];
    struct event_times times;
    struct perf_event_mmap_page *page;
    void *aux;
    struct soft_ring ring;
    uint32_t child; // the latest
};

void stand_in_open(struct stand_in *kernel, unsigned address_ranges);
// Fails the test if anything is still open or mapped.
void stand_in_close(struct stand_in *kernel);

// The server forks, and writes a little trace of its own.
void stand_in_fork(struct stand_in *kernel);
// A task ends.
void stand_in_exit(struct stand_in *kernel, uint32_t tid);
// A task runs until it is switched out.
void stand_in_run(struct stand_in *kernel, uint32_t tid, const void *packets, size_t size);
