// The records in the data section of a perf.data file.
#pragma once

#include "base/map.h"
#include "pt/perf/file.h"
#include "pt/perf/layout.h"
#include "pt/perf/unread.h"

struct record_reader {
    struct perf_file *file;
    struct perf_event_attr *attributes; // at least one
    size_t attribute_count;
    struct map attribute_ids; // by an event's id

    struct map buffer_ids; // by CPU and thread, of which one is UINT32_MAX
    uint64_t time;         // of the last record that had one
    bool has_intel_pt, is_per_thread;
    const char *obstacle; // what keeps a sound file from being decoded, with the remedy
};

// These return false if the file is damaged, or else set `obstacle`.

bool record_take(struct unread *records, struct perf_event_header *header, struct unread *body);

// Fills the file's buffers and events. The events are in the file's order, and lack the build ids
// that perf lists apart.
bool records_read(struct record_reader *reader, struct unread records);
