#include "sandbox/cores.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

// Bytes: more than a list of efficiency cores takes.
#define LINE_SIZE 1024

static bool read_line(const char *path, char line[LINE_SIZE])
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool has_line = fgets(line, LINE_SIZE, file);
    fclose(file);
    return has_line;
}

static unsigned long read_number(const char *devices, size_t cpu, const char *name,
                                 unsigned long otherwise)
{
    char path[PATH_MAX], line[LINE_SIZE];
    snprintf(path, sizeof path, "%s/system/cpu/cpu%zu/%s", devices, cpu, name);
    return read_line(path, line) ? strtoul(line, NULL, 10) : otherwise;
}

// Intel's have a performance monitor of their own, which lists them as in "8-15,20".
static void mark_efficient(struct cores *cores, const char *devices)
{
    char path[PATH_MAX], line[LINE_SIZE], *at = line;
    snprintf(path, sizeof path, "%s/cpu_atom/cpus", devices);
    for (bool more = read_line(path, line) && *at != '\n'; more; more = *at++ == ',') {
        unsigned long first = strtoul(at, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            cores->cpus[cpu].is_efficient = true;
    }
}

void cores_read(struct cores *cores, const char *devices, const cpu_set_t *present)
{
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        struct core *core = &cores->cpus[cpu];
        *core = (struct core){.leader = cpu};
        if (!CPU_ISSET(cpu, present))
            continue;
        core->max_khz = read_number(devices, cpu, "cpufreq/cpuinfo_max_freq", 0);
        core->leader = read_number(devices, cpu, "topology/thread_siblings_list", cpu);
    }
    mark_efficient(cores, devices);
}

// An idle efficiency core adds more to a machine's work than a second thread on a busy core.
static unsigned long long rank(const struct core *core, const cpu_set_t *busy_leaders)
{
    unsigned long long kind = 2U * !CPU_ISSET(core->leader, busy_leaders) + !core->is_efficient;
    return kind << 32 | (unsigned)core->max_khz;
}

int cores_best(const struct cores *cores, const cpu_set_t *allowed, const cpu_set_t *taken)
{
    cpu_set_t busy_leaders;
    CPU_ZERO(&busy_leaders);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, taken))
            CPU_SET(cores->cpus[cpu].leader, &busy_leaders);

    // Among equals the last, because CPU 0 tends to serve the most interrupts.
    int best = -1;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, allowed) && !CPU_ISSET(cpu, taken) &&
            (best < 0 ||
             rank(&cores->cpus[cpu], &busy_leaders) >= rank(&cores->cpus[best], &busy_leaders)))
            best = (int)cpu;
    return best;
}
