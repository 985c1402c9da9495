#include "pt/capture/refusal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define SERVER_GONE "the target ended before tracing began"
#define SEE_IT_RUN  "see why with `truzz-pt run -i FILE -- TARGET`"
#define SEE_MEMORY  "free some (`free -h` shows what is left)"

static const char *const actions[] = {
    [CAPTURE_PIN] = "pin the target to one CPU",
    [CAPTURE_OPEN] = "open Intel PT",
    [CAPTURE_MAP] = "map the Intel PT buffer",
    [CAPTURE_FILTER] = "set Intel PT's address filters",
    [CAPTURE_ENABLE] = "start Intel PT",
    [CAPTURE_READ] = "read the state of Intel PT",
};

static const struct refusal refusals[] = {
    {CAPTURE_PIN, ESRCH, SERVER_GONE, SEE_IT_RUN},
    {CAPTURE_PIN, EINVAL, "that CPU is offline or outside our cpuset",
     "start under `taskset -c N`, with a CPU that `taskset -cp $$` lists"},
    {CAPTURE_PIN, EPERM, "the target runs as another user",
     "fuzz a copy without the set-user-ID bit (`chmod u-s COPY`)"},

    {CAPTURE_OPEN, EACCES, "perf events are restricted, or the target is not ours to trace",
     "run `sudo sysctl kernel.perf_event_paranoid=2`"},
    {CAPTURE_OPEN, EPERM, "a seccomp or security policy forbids perf_event_open",
     "start the container with `--cap-add PERFMON`"},
    {CAPTURE_OPEN, ENOSYS, "the kernel or its sandbox has no perf_event_open",
     "boot a kernel for which `grep CONFIG_PERF_EVENTS= /boot/config-*` says y"},
    {CAPTURE_OPEN, ENOENT, "the kernel does not know the PMU that /sys lists",
     "mount this kernel's own with `sudo mount -t sysfs sysfs /sys`"},
    {CAPTURE_OPEN, ENODEV, "that CPU is offline", "bring it back with `sudo chcpu -e N`"},
    {CAPTURE_OPEN, EINVAL, "the kernel rejects the configuration or the CPU",
     "boot Linux 6.1 or later (`uname -r` shows yours)"},
    {CAPTURE_OPEN, E2BIG, "the kernel is too old for the configuration",
     "boot Linux 6.1 or later (`uname -r` shows yours)"},
    {CAPTURE_OPEN, EOPNOTSUPP, "the CPU lacks a feature that was asked for",
     "see what it has with `truzz-pt doctor`"},
    {CAPTURE_OPEN, EBUSY, "another tracer, or a profiler that records last branches, holds it",
     "end that program (`sudo lsof | grep perf_event` finds it)"},
    {CAPTURE_OPEN, ESRCH, SERVER_GONE, SEE_IT_RUN},
    {CAPTURE_OPEN, EMFILE, "we have too many open files", "run `ulimit -n 4096`"},
    {CAPTURE_OPEN, ENFILE, "the system has too many open files",
     "raise the limit with `sudo sysctl fs.file-max=N`"},
    {CAPTURE_OPEN, ENOMEM, "the kernel is out of memory", SEE_MEMORY},

    {CAPTURE_MAP, EPERM, "even the smallest buffer exceeds the locked-memory limit",
     "run `sudo sysctl kernel.perf_event_mlock_kb=8192`"},
    {CAPTURE_MAP, ENOMEM, "the kernel has no memory for even the smallest buffer", SEE_MEMORY},
    {CAPTURE_MAP, EINVAL, "the kernel rejects its size or place",
     "boot Linux 6.1 or later (`uname -r` shows yours)"},
    {CAPTURE_MAP, EOPNOTSUPP, "the PMU that /sys calls intel_pt writes no trace",
     "mount this kernel's own with `sudo mount -t sysfs sysfs /sys`"},

    {CAPTURE_FILTER, EINVAL, "older kernels filter by address only in their own code",
     "boot Linux 6.1 or later (`uname -r` shows yours)"},
    {CAPTURE_FILTER, EOPNOTSUPP, "the CPU has fewer ranges than /sys lists",
     "trace a single module with `--module NAME`"},
    {CAPTURE_FILTER, ENOMEM, "the kernel is out of memory", SEE_MEMORY},
};

struct refusal refusal_find(enum capture_step step, int number)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (refusals[i].step == step && refusals[i].number == number)
            return refusals[i];
    }
    return (struct refusal){step, number, "the kernel refused",
                            "check the machine with `truzz-pt doctor`"};
}

char *refusal_problem(const struct refusal *refusal)
{
    return format_string("cannot %s: %s (%s)", actions[refusal->step], refusal->cause,
                         strerror(refusal->number));
}

void refusal_explain(struct error *error, enum capture_step step, int number)
{
    struct refusal refusal = refusal_find(step, number);
    char *problem = refusal_problem(&refusal);
    error_set(error, "%s; %s, or use `--trace translate`", problem, refusal.remedy);
    free(problem);
}
