#include "instrument/branchlog/soft_cpu.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    // Transfers. An overflow needs only to leave a hole that a decoder could not bridge.
    LONGEST_OVERFLOW = 64,
};

void soft_cpu_close(struct soft_cpu *cpu)
{
    free(cpu->filters);
}

void soft_cpu_add_filter(struct soft_cpu *cpu, struct trace_filter filter)
{
    RESERVE(cpu->filters, cpu->filter_capacity, cpu->filter_count + 1);
    cpu->filters[cpu->filter_count++] = filter;
}

void soft_cpu_begin(struct soft_cpu *cpu, struct byte_sink sink, struct soft_quirks quirks)
{
    cpu->quirks = quirks;
    cpu->enabled = false;
    cpu->to_drop = 0;
    encoder_begin(&cpu->encoder, sink, (struct encoder_options){.long_tnt = quirks.long_tnt});
}

static bool is_filtered(const struct soft_cpu *cpu, uint64_t address)
{
    for (size_t i = 0; i < cpu->filter_count; i++)
        if (cpu->filters[i].start <= address && address < cpu->filters[i].end)
            return true;
    return false;
}

// A transfer from within the filters. `inside` says whether its destination is too.
static void depart(struct soft_cpu *cpu, enum transfer kind, uint64_t to, bool inside)
{
    struct encoder *encoder = &cpu->encoder;
    if (kind == TRANSFER_SYSTEM_CALL) {
        encoder_system_call(encoder);
    } else if (kind == TRANSFER_INTERRUPTION) {
        encoder_interrupt(encoder, inside ? to : cpu->at);
    } else if (kind == TRANSFER_ARRIVAL) {
        encoder_interrupt(encoder, cpu->at);
        if (inside)
            encoder_enter(encoder, to);
    } else if (!inside) {
        encoder_leave(encoder, to);
    } else if (kind == TRANSFER_INDIRECT) {
        encoder_indirect(encoder, to);
    } else if (kind != TRANSFER_CROSSING) {
        encoder_conditional(encoder, kind == TRANSFER_TAKEN);
    }
}

static void misbehave(struct soft_cpu *cpu)
{
    const struct soft_quirks *quirks = &cpu->quirks;
    if (quirks->interrupt_period && random_one_in(&cpu->random, quirks->interrupt_period)) {
        encoder_interrupt(&cpu->encoder, cpu->at);
        encoder_enter(&cpu->encoder, cpu->at);
    }
    if (quirks->overflow_period && random_one_in(&cpu->random, quirks->overflow_period))
        cpu->to_drop = 1 + random_below(&cpu->random, LONGEST_OVERFLOW);
}

static void take(struct soft_cpu *cpu, enum transfer kind, uint64_t to)
{
    bool inside = is_filtered(cpu, to);
    bool enabled = inside && kind != TRANSFER_SYSTEM_CALL && kind != TRANSFER_INTERRUPTION;
    if (cpu->to_drop) {
        if (--cpu->to_drop == 0)
            encoder_overflow(&cpu->encoder, enabled ? to : 0);
    } else if (cpu->enabled) {
        depart(cpu, kind, to, inside);
    } else if (enabled) {
        encoder_enter(&cpu->encoder, to);
    }
    cpu->enabled = enabled;
    cpu->at = to;
    if (enabled && !cpu->to_drop)
        misbehave(cpu);
}

void soft_cpu_play(struct soft_cpu *cpu, const struct transfer_log *log, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        take(cpu, log->kinds[i], log->destinations[i]);
}

void soft_cpu_end(struct soft_cpu *cpu)
{
    if (cpu->to_drop)
        encoder_overflow(&cpu->encoder, 0);
    else if (cpu->enabled)
        encoder_interrupt(&cpu->encoder, cpu->at);
    encoder_end(&cpu->encoder);
}
