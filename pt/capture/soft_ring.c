#include "pt/capture/soft_ring.h"

#include <stdlib.h>

#include "base/memory.h"

// Bytes. Room for 400 stops in a run, where software needs only one.
#define RECORDS_SIZE 16384

void soft_ring_open(struct soft_ring *ring, size_t aux_size)
{
    struct perf_event_mmap_page *page = allocate(RING_PAGE_SIZE + RECORDS_SIZE, 1);
    page->data_offset = RING_PAGE_SIZE;
    page->data_size = RECORDS_SIZE;
    page->aux_offset = RING_PAGE_SIZE + RECORDS_SIZE;
    page->aux_size = 1;
    while (page->aux_size < aux_size && page->aux_size <= SIZE_MAX / 2)
        page->aux_size *= 2;
    *ring = soft_ring_over(page, allocate(page->aux_size, 1));
}

void soft_ring_close(struct soft_ring *ring)
{
    free(ring->aux.bytes);
    free(ring->page);
    *ring = (struct soft_ring){0};
}

struct soft_ring soft_ring_over(struct perf_event_mmap_page *page, void *aux)
{
    return (struct soft_ring){
        .page = page,
        .records = {(uint8_t *)page + page->data_offset, page->data_size},
        .aux = {aux, page->aux_size},
        .record_head = page->data_head,
        .aux_head = page->aux_head,
    };
}

static size_t room(struct ring_area area, uint64_t head, const __u64 *tail)
{
    // Pairs with the store in ring_drain: the reader is done with everything before the tail.
    uint64_t used = head - __atomic_load_n(tail, __ATOMIC_ACQUIRE);
    return used < area.size ? area.size - 1 - used : 0;
}

bool soft_ring_write(struct soft_ring *ring, const void *bytes, size_t size)
{
    if (ring->disabled)
        return false;

    uint64_t head = ring->aux_head + ring->pending;
    size_t available = room(ring->aux, head, &ring->page->aux_tail);
    size_t kept = size < available ? size : available;
    if (kept > 0)
        ring_area_put(ring->aux, head, bytes, kept);
    ring->pending += kept;
    if (kept < size)
        soft_ring_stop(ring, PERF_AUX_FLAG_TRUNCATED);
    return kept == size;
}

void soft_ring_enable(struct soft_ring *ring)
{
    ring->disabled = false;
}

void soft_ring_stop(struct soft_ring *ring, uint64_t flags)
{
    struct aux_record stop = {ring->aux_head, ring->pending, flags};
    if (stop.size > 0 || flags != 0)
        soft_ring_record(ring, PERF_RECORD_AUX, 0, &stop, sizeof stop);
    if (flags & PERF_AUX_FLAG_TRUNCATED)
        ring->disabled = true;

    ring->aux_head += ring->pending;
    ring->pending = 0;
    // Pairs with the reader's load of this head.
    __atomic_store_n(&ring->page->aux_head, ring->aux_head, __ATOMIC_RELEASE);
}

static size_t record_size(size_t body_size)
{
    return sizeof(struct perf_event_header) + body_size + sizeof(struct record_task);
}

static void append(struct soft_ring *ring, const void *bytes, size_t size)
{
    ring_area_put(ring->records, ring->record_head, bytes, size);
    ring->record_head += size;
}

static void append_record(struct soft_ring *ring, uint32_t type, uint16_t misc, const void *body,
                          size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)record_size(size)};
    append(ring, &header, sizeof header);
    append(ring, body, size);
    append(ring, &ring->task, sizeof ring->task);
}

void soft_ring_record(struct soft_ring *ring, uint32_t type, uint16_t misc, const void *body,
                      uint16_t size)
{
    struct lost_record lost = {.count = ring->lost_records};
    size_t needed = record_size(size) + (lost.count ? record_size(sizeof lost) : 0);
    if (needed > room(ring->records, ring->record_head, &ring->page->data_tail)) {
        ring->lost_records++;
        return;
    }
    if (lost.count)
        append_record(ring, PERF_RECORD_LOST, 0, &lost, sizeof lost);
    ring->lost_records = 0;
    append_record(ring, type, misc, body, size);
    // Pairs with the reader's load of this head.
    __atomic_store_n(&ring->page->data_head, ring->record_head, __ATOMIC_RELEASE);
}
