#include "tests/pt/capture/clock_as_pt.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/pt/capture/support.h"

static int map_without_aux(void *context, int fd, size_t offset, size_t size, void **memory)
{
    if (offset == 0)
        return linux_perf_calls.map(context, fd, offset, size, memory);
    *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *memory == MAP_FAILED ? -errno : 0;
}

bool may_open_events(void)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};
    int fd = linux_perf_calls.open(NULL, &attr, 0, -1);
    return fd >= 0 && close(fd) == 0;
}

struct perf_calls clock_as_pt(const char *root)
{
    _Static_assert(PERF_TYPE_SOFTWARE == 1 && PERF_COUNT_SW_TASK_CLOCK == 1 << 0,
                   "what the tree spells");
    tree_put(root, PMU_PATH "type", "1\n");
    tree_put(root, PMU_PATH "format/noretcomp", "config:0\n");
    struct perf_calls calls = linux_perf_calls;
    calls.map = map_without_aux;
    return calls;
}
