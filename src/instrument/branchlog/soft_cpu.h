// Plays the CPU for --trace pt-soft: turns logged transfers of control into PT packets.
#pragma once

#include "base/random.h"
#include "exec/config.h"
#include "instrument/branchlog/shared.h"
#include "pt/encoder.h"
#include "pt/trace.h"

// A zeroed struct with `random` seeded traces nothing.
struct soft_cpu {
    struct trace_filter *filters; // as many as it takes
    size_t filter_count, filter_capacity;
    struct random random;

    struct soft_quirks quirks;
    struct encoder encoder;
    bool enabled;     // control is in user space, within the filters
    uint64_t at;      // and was last seen here
    uint32_t to_drop; // transfers that an overflow has yet to swallow
};

void soft_cpu_close(struct soft_cpu *cpu);
void soft_cpu_add_filter(struct soft_cpu *cpu, struct trace_filter filter);

// Begins a trace, in the kernel.
void soft_cpu_begin(struct soft_cpu *cpu, struct byte_sink sink, struct soft_quirks quirks);
// Takes the first `count` entries, which may hold anything.
void soft_cpu_play(struct soft_cpu *cpu, const struct transfer_log *log, uint32_t count);
// Ends the trace. If control is still within the filters, it was killed there.
void soft_cpu_end(struct soft_cpu *cpu);
