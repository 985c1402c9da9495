// Made-up perf.data files, laid out as perf's are.
#pragma once

#include "tests/pt/fixture.h"

#define ANY_CPU UINT32_MAX

// A zeroed struct begins a file as from `perf record -e intel_pt//u`.
struct builder {
    bool per_thread, with_kernel, is_snapshot, is_system_wide;
    uint32_t cpu;  // of the records that follow
    uint64_t time; // of the next; it counts up
    struct bytes records, build_ids;
    uint64_t heads[4]; // by CPU
};

void builder_exec(struct builder *builder, uint32_t pid);
void builder_fork(struct builder *builder, uint32_t parent, uint32_t child);
void builder_map(struct builder *builder, uint32_t pid, const char *path, uint64_t address,
                 uint64_t size, uint64_t offset);
// Takes over the packets. `flags` are those of PERF_RECORD_AUX.
void builder_trace(struct builder *builder, uint32_t pid, struct bytes packets, uint64_t flags);
void builder_build_id(struct builder *builder, const char *path, const uint8_t id[20]);
// An empty record.
void builder_record(struct builder *builder, uint32_t type);

// Frees what the builder holds.
struct bytes builder_finish(struct builder *builder);
