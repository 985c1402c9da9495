// The parts of a perf.data file that <linux/perf_event.h> does not define.
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC         "PERFILE2"
#define PERF_SWAPPED_MAGIC "2ELIFREP"
// The size that the header states if perf wrote to a pipe.
#define PIPE_HEADER_SIZE 16

struct file_section {
    uint64_t offset, size;
};

// After the data comes a file_section for each bit of `features`.
struct file_header {
    char magic[8];
    uint64_t size;
    uint64_t attribute_size; // a perf_event_attr, and then a file_section for the ids of its events
    struct file_section attributes, data, event_types;
    uint64_t features[4];
};

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_CPUID = 9, // a 32-bit size, and a text such as "GenuineIntel,6,78,3"
};

// Records that perf itself adds.
enum {
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_2 = 83,
};

// These are the bodies of records, which follow a perf_event_header.

#define AUXTRACE_INTEL_PT 1

struct auxtrace_info_body {
    uint32_t type, reserved;
    uint64_t pmu_type, clock[4], config_bits[2], has_switches, is_snapshot;
};

// The packets follow the record, padded to 8 bytes. The next piece overwrites the padding.
struct auxtrace_body {
    uint64_t size, offset, reference;
    uint32_t index, tid, cpu, reserved; // UINT32_MAX stands for any
};

struct aux_body {
    uint64_t offset, size, flags;
};

// A path follows: at once in PERF_RECORD_MMAP, and after an mmap2_rest in PERF_RECORD_MMAP2.
struct mmap_body {
    uint32_t pid, tid;
    uint64_t address, size, offset;
};

struct mmap2_rest {
    uint8_t id_size, reserved[3], id[20]; // with PERF_RECORD_MISC_MMAP_BUILD_ID
    uint32_t protection, flags;
};

// PERF_RECORD_COMM begins with the pid too.
struct fork_body {
    uint32_t pid, parent;
};

#define MISC_BUILD_ID_SIZE (1 << 15)

// A path follows.
struct build_id_body {
    uint32_t pid;
    uint8_t id[20];
    uint8_t id_size, reserved[3]; // with MISC_BUILD_ID_SIZE
};

_Static_assert(sizeof(struct file_header) == 104, "the layout is perf's");
_Static_assert(sizeof(struct auxtrace_body) == 40, "the layout is perf's");
_Static_assert(sizeof(struct mmap2_rest) == 32, "the layout is the kernel's");
_Static_assert(sizeof(struct build_id_body) == 28, "the layout is perf's");
