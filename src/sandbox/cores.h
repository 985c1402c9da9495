// Which of a machine's CPUs runs a fuzzer fastest.
#pragma once

#include <sched.h>
#include <stdbool.h>

struct cores {
    struct core {
        bool is_efficient;     // an efficiency core of a hybrid processor
        unsigned long max_khz; // 0 if unknown
        unsigned long leader;  // the first of the CPUs that are threads of its core
    } cpus[CPU_SETSIZE];
};

// `devices` is /sys/devices. What it does not tell, the CPUs are taken to have in common.
void cores_read(struct cores *cores, const char *devices, const cpu_set_t *present);

// The best CPU that is allowed and not taken, or -1.
int cores_best(const struct cores *cores, const cpu_set_t *allowed, const cpu_set_t *taken);
