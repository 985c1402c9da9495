#include "sandbox/affinity.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "sandbox/cores.h"

// Kernel threads and zombies have no address space, so their statm starts with a size of 0.
static bool is_live_program(pid_t pid)
{
    char path[32], first = '0';
    snprintf(path, sizeof path, "/proc/%d/statm", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool live = read(fd, &first, 1) == 1 && first != '0';
    close(fd);
    return live;
}

// The cores to which some program is bound. AFL++ goes by the same rule, so it avoids ours too.
static cpu_set_t taken_cores(void)
{
    cpu_set_t taken;
    CPU_ZERO(&taken);
    DIR *processes = opendir("/proc");
    if (!processes)
        return taken;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        cpu_set_t cores;
        if (pid > 0 && sched_getaffinity(pid, sizeof cores, &cores) == 0 &&
            CPU_COUNT(&cores) == 1 && is_live_program(pid))
            CPU_OR(&taken, &taken, &cores);
    }
    closedir(processes);
    return taken;
}

// Two fuzzers that start together see the same free cores, but only one can hold a name in the
// abstract socket namespace: a lock that spans users, leaves no file and ends with its holder.
// Where sockets are forbidden, `*claim` is -1 and we go without.
static bool claim_core(size_t cpu, int *claim)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "truzz-pt/core/%zu", cpu);
    *claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return *claim < 0 || bind(*claim, (struct sockaddr *)&name, sizeof name) == 0 ||
           errno != EADDRINUSE;
}

static bool bind_to(size_t cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

// A container often sees all of its host's cores, and may use the time of a few.
static unsigned quota_in_cores(void)
{
    char line[64] = "", *rest;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return UINT_MAX;
    bool has_line = fgets(line, sizeof line, file);
    fclose(file);
    unsigned long quota = strtoul(line, &rest, 10), period = strtoul(rest, NULL, 10);
    return has_line && quota && period ? (unsigned)howmany(quota, period) : UINT_MAX;
}

unsigned affinity_count_cores(bool only_free)
{
    cpu_set_t allowed, taken;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    int count = CPU_COUNT(&allowed);
    if (only_free && count > 1) {
        taken = taken_cores();
        CPU_AND(&taken, &taken, &allowed);
        count -= CPU_COUNT(&taken);
    }
    unsigned quota = quota_in_cores();
    return MIN((unsigned)count, quota);
}

void affinity_open(struct affinity *affinity, bool want_free_core)
{
    *affinity = (struct affinity){.cpu = -1, .claim = -1};
    cpu_set_t allowed;
    if (!want_free_core || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;

    bool no_choice = CPU_COUNT(&allowed) == 1;
    cpu_set_t taken = taken_cores(), known;
    if (no_choice)
        CPU_ZERO(&taken);
    CPU_OR(&known, &allowed, &taken);
    struct cores cores;
    cores_read(&cores, "/sys/devices", &known);
    for (int cpu; (cpu = cores_best(&cores, &allowed, &taken)) >= 0; CPU_SET((size_t)cpu, &taken)) {
        int claim = -1;
        if (no_choice || (claim_core((size_t)cpu, &claim) && bind_to((size_t)cpu))) {
            *affinity = (struct affinity){cpu, claim, allowed};
            return;
        }
        if (claim >= 0)
            close(claim);
    }
}

void affinity_close(struct affinity *affinity)
{
    if (CPU_COUNT(&affinity->allowed)) {
        sched_setaffinity(0, sizeof affinity->allowed, &affinity->allowed);
        if (affinity->claim >= 0)
            close(affinity->claim);
    }
    *affinity = (struct affinity){.cpu = -1, .claim = -1};
}
