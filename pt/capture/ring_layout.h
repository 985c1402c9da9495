// What the ring's reader and its software writer share: perf's records, which the kernel's header
// describes in comments only, and its circular areas.
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>

// Bytes. The control page, which the ring of records follows.
#define RING_PAGE_SIZE 4096

// Ends every record, given sample_id_all and PERF_SAMPLE_TID: the task that was running.
struct record_task {
    uint32_t pid, tid;
};

// PERF_RECORD_AUX: tracing stopped, having written `size` bytes from position `offset`.
struct aux_record {
    uint64_t offset, size, flags;
};

// PERF_RECORD_FORK and PERF_RECORD_EXIT: a process or thread begins or ends.
struct fork_record {
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

// PERF_RECORD_MMAP: memory became executable. The file's name follows, padded with zeroes.
struct mmap_record {
    uint32_t pid, tid;
    uint64_t address, size, offset;
};

// PERF_RECORD_LOST: records did not fit. It comes only once there is room again.
struct lost_record {
    uint64_t id, count;
};

_Static_assert(sizeof(struct record_task) == 8 && sizeof(struct aux_record) == 24 &&
                   sizeof(struct fork_record) == 24 && sizeof(struct mmap_record) == 32 &&
                   sizeof(struct lost_record) == 16,
               "the kernel's layout");

// Positions in an area grow for ever and are masked on use. A writer leaves one byte free.
struct ring_area {
    uint8_t *bytes;
    size_t size; // a power of two
};

static inline size_t ring_area_offset(struct ring_area area, uint64_t position)
{
    return position & (area.size - 1);
}

// How many of the `size` bytes at `position` come before the wrap.
static inline size_t ring_area_span(struct ring_area area, uint64_t position, size_t size)
{
    size_t rest = area.size - ring_area_offset(area, position);
    return size < rest ? size : rest;
}

static inline void ring_area_get(struct ring_area area, uint64_t position, void *to, size_t size)
{
    size_t first = ring_area_span(area, position, size);
    memcpy(to, area.bytes + ring_area_offset(area, position), first);
    memcpy((uint8_t *)to + first, area.bytes, size - first);
}

static inline void ring_area_put(struct ring_area area, uint64_t position, const void *from,
                                 size_t size)
{
    size_t first = ring_area_span(area, position, size);
    memcpy(area.bytes + ring_area_offset(area, position), from, first);
    memcpy(area.bytes, (const uint8_t *)from + first, size - first);
}
