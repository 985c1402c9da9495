// What a machine offers for Intel PT, and what stands in the way: the facts behind `doctor`.
#pragma once

#include <stddef.h>

#include "pt/capture/perf_calls.h"
#include "pt/capture/pmu.h"

#define SURVEY_UNLIMITED    UINT64_MAX
#define SURVEY_MAX_FINDINGS 8

enum finding_weight {
    FINDING_NOTE,      // worth knowing
    FINDING_WARNING,   // costs speed or runs
    FINDING_BLOCKS_PT, // `--trace pt` cannot work
};

struct survey_item {
    enum finding_weight weight;
    char *problem;
    char *command; // a shell command that fixes it, or the way round it
};

// Text is printable and never NULL. A fact that cannot be read is empty or 0.
struct survey {
    bool has_pt;
    struct pmu pmu;

    char *cpu_vendor, *cpu_name;
    unsigned cpu_family, cpu_model, cpu_stepping;
    unsigned online_cpus;
    bool cpu_has_pt;         // the CPU says so, whether or not the kernel offers it
    bool hypervisor;         // we are its guest
    char *performance_cores; // as in "0-15" on a hybrid CPU, else empty

    char *kernel_release;
    bool has_perf_events;
    int perf_event_paranoid;
    bool may_monitor;          // a capability exempts us from that level
    bool may_lock;             // CAP_IPC_LOCK
    uint64_t perf_lock_bytes;  // perf_event_mlock_kb: for each CPU, shared by a user's processes
    uint64_t lock_limit_bytes; // RLIMIT_MEMLOCK, or SURVEY_UNLIMITED
    uint64_t lockable_bytes;   // what all of those allow one process, or SURVEY_UNLIMITED

    char *core_pattern;

    struct survey_item findings[SURVEY_MAX_FINDINGS];
    size_t finding_count;
};

// The roots are "/sys" and "/proc", and `calls` is NULL, except in tests.
void survey_open(struct survey *survey, const char *sys_root, const char *proc_root,
                 const struct perf_calls *calls);
void survey_close(struct survey *survey);

// The first finding that rules out `--trace pt`, or NULL.
const struct survey_item *survey_obstacle(const struct survey *survey);
