#include "pt/capture/ring.h"

#include <stdlib.h>

#include "base/memory.h"

// Bytes. With less room than this a record may have been dropped: a run's last takes at most
// 40, and the notice of an earlier loss, which goes in with it, takes 32.
#define RECORD_HEADROOM 128

static bool is_power_of_two(uint64_t size)
{
    return size != 0 && (size & (size - 1)) == 0;
}

bool ring_open(struct ring *ring, struct perf_event_mmap_page *page, void *aux, uint32_t server,
               struct error *error)
{
    *ring = (struct ring){
        .page = page,
        .records = {(uint8_t *)page + page->data_offset, page->data_size},
        .aux = {aux, page->aux_size},
        .record_tail = page->data_tail,
        .aux_tail = page->aux_tail,
        .server = server,
    };
    if (!is_power_of_two(ring->aux.size) || !is_power_of_two(ring->records.size) ||
        ring->records.size <= RECORD_HEADROOM || page->data_offset < sizeof *page)
        return fail(error, "the trace buffer does not have perf's layout; use `--trace translate`");
    return true;
}

static void forget_mappings(struct ring *ring)
{
    while (ring->mapping_count > 0)
        free(ring->mappings[--ring->mapping_count].path);
}

void ring_close(struct ring *ring)
{
    forget_mappings(ring);
    free(ring->mappings);
    free(ring->packets);
    *ring = (struct ring){0};
}

static unsigned flaws_of(const struct aux_record *stop)
{
    return (stop->flags & PERF_AUX_FLAG_TRUNCATED ? TRACE_TRUNCATED : 0) |
           (stop->flags & (PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_OVERWRITE) ? TRACE_PARTIAL : 0);
}

static void copy_packets(struct ring *ring, uint64_t position, size_t size)
{
    // Not RESERVE: the writer would fill the area while we copied what we have. This only remaps.
    if (ring->size + size >= ring->capacity) {
        ring->capacity = 2 * (ring->size + size) + 1;
        ring->packets = realloc(ring->packets, ring->capacity); // NOLINT(*-realloc-usage)
        if (!ring->packets)
            out_of_memory();
    }
    ring_area_get(ring->aux, position, ring->packets + ring->size, size);
    ring->size += size;
}

// The tasks of a run take turns on one CPU, and each leaves user space before the next comes in. So
// their packets make one trace, and nothing needs to tell them apart.
static void note_stop(struct ring *ring, const struct aux_record *stop, uint32_t tid)
{
    struct ring_run *run = &ring->run;
    uint64_t released = ring->page->aux_tail, start = stop->offset - released;
    if (start < ring->aux_tail - released || start > ring->aux.size ||
        stop->size > ring->aux.size - start) {
        bool has_lapped = ring->margin && stop->offset == ring->aux_tail;
        run->flaws |=
            has_lapped || (run->flaws & TRACE_TRUNCATED) ? TRACE_TRUNCATED : TRACE_CORRUPT;
        return;
    }
    if (stop->offset != ring->aux_tail)
        run->flaws |= TRACE_RECORDS_LOST;
    ring->aux_tail = stop->offset + stop->size;

    // The server's bytes within a run stay: a PSB among them resets IP compression.
    if (ring->server == 0 || tid != ring->server) {
        run->started = true;
        run->end = ring->aux_tail;
    }
    if (run->started && !(run->flaws & (TRACE_TRUNCATED | TRACE_CORRUPT)))
        copy_packets(ring, stop->offset, stop->size);
    run->flaws |= flaws_of(stop);
    // An event that finds the area full is disabled without a record.
    if (start + stop->size >= ring->aux.size - 1)
        run->flaws |= TRACE_TRUNCATED;
}

// `size` is that of the record's body, at `position`.
static void note_mapping(struct ring *ring, const struct mmap_record *record, uint64_t position,
                         size_t size)
{
    char *path = allocate(size - sizeof *record + 1, 1);
    ring_area_get(ring->records, position + sizeof *record, path, size - sizeof *record);
    RESERVE(ring->mappings, ring->mapping_capacity, ring->mapping_count + 1);
    ring->mappings[ring->mapping_count++] =
        (struct code_mapping){record->address, record->offset, path};
}

static void note_task(struct ring *ring, uint32_t type, const struct fork_record *task)
{
    if (type == PERF_RECORD_FORK && task->parent_tid == ring->server)
        ring->run.worker = task->tid;
    else if (type == PERF_RECORD_EXIT && task->tid == ring->run.worker)
        ring->run.worker = 0;
}

// False if the record is too short for its type.
static bool note_record(struct ring *ring, struct perf_event_header header)
{
    union {
        struct {
            struct aux_record record;
            struct record_task task;
        } stop;
        struct fork_record fork;
        struct mmap_record mmap;
    } body = {0};
    size_t size = header.size - sizeof header;
    ring_area_get(ring->records, ring->record_tail + sizeof header, &body,
                  size < sizeof body ? size : sizeof body);

    switch (header.type) {
    case PERF_RECORD_AUX:
        if (size >= sizeof body.stop.record)
            note_stop(ring, &body.stop.record, body.stop.task.tid);
        return size >= sizeof body.stop.record;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        note_task(ring, header.type, &body.fork);
        return size >= sizeof body.fork;
    case PERF_RECORD_MMAP:
        if (size >= sizeof body.mmap)
            note_mapping(ring, &body.mmap, ring->record_tail + sizeof header, size);
        return size >= sizeof body.mmap;
    case PERF_RECORD_LOST:
        ring->run.flaws |= TRACE_RECORDS_LOST;
        return true;
    default:
        return true;
    }
}

static void read_records(struct ring *ring)
{
    // Pairs with the writer's barrier between storing a record and storing this head. The packets
    // that a record describes were stored before it.
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    if (head - ring->record_tail > ring->records.size - RECORD_HEADROOM)
        ring->run.flaws |= TRACE_RECORDS_LOST;

    while (ring->record_tail != head) {
        uint64_t unread = head - ring->record_tail;
        struct perf_event_header header;
        ring_area_get(ring->records, ring->record_tail, &header, sizeof header);
        if (unread > ring->records.size || header.size < sizeof header || header.size > unread ||
            !note_record(ring, header)) {
            ring->run.flaws |= TRACE_CORRUPT;
            break;
        }
        ring->record_tail += header.size;
    }
    ring->record_tail = head;
}

static void release(struct ring *ring)
{
    // Each pairs with the writer's load of that tail: our reads end before it reuses the room.
    __atomic_store_n(&ring->page->data_tail, ring->record_tail, __ATOMIC_RELEASE);
    __atomic_store_n(&ring->page->aux_tail, ring->aux_tail, __ATOMIC_RELEASE);
}

static uint64_t aux_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

void ring_drain(struct ring *ring)
{
    if (ring->run.taken) {
        forget_mappings(ring);
        ring->size = 0;
        ring->run = (struct ring_run){0};
    }
    uint64_t tail = ring->aux_tail;
    size_t size = ring->size;
    read_records(ring);
    release(ring);

    // Either the writer has seen the new tail, or we see how near it came to the old one.
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (ring->margin &&
        (int64_t)(aux_head(ring) - tail) >= (int64_t)(ring->aux.size - ring->margin)) {
        ring->run.flaws |= TRACE_TRUNCATED;
        ring->size = size;
    }
}

static bool is_before(uint64_t position, uint64_t other)
{
    return (int64_t)(position - other) < 0;
}

struct run_trace ring_take(struct ring *ring)
{
    // The server may be stopping meanwhile, on another CPU. The kernel publishes a record before it
    // moves the head, so the records reach at least the earlier head, and the server's last one may
    // pass even the later. The run's own stops were over before it was reaped.
    uint64_t earlier = aux_head(ring);
    ring_drain(ring);
    uint64_t later = aux_head(ring);

    struct ring_run *run = &ring->run;
    bool has_lapped = ring->margin && (run->flaws & TRACE_TRUNCATED);
    if (!has_lapped && ((run->started && is_before(later, run->end)) ||
                        later - ring->aux_tail + ring->aux.size > 2 * ring->aux.size))
        run->flaws |= TRACE_CORRUPT;
    if (run->flaws & TRACE_CORRUPT) {
        ring->size = 0;
        ring->aux_tail = later;
    } else if (is_before(ring->aux_tail, earlier)) {
        run->flaws |= has_lapped ? 0 : TRACE_RECORDS_LOST;
        ring->aux_tail = earlier;
    }
    release(ring);
    run->taken = true;
    return (struct run_trace){ring->size ? ring->packets : ring->aux.bytes, ring->size, run->flaws};
}
