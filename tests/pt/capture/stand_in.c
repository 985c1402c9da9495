#include "tests/pt/capture/stand_in.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tests/pt/capture/support.h"

enum {
    EVENT_FD = 100,
    ANCHOR_FD,
    PROBE_FD,
};

static bool told_to_fail(struct stand_in *kernel)
{
    return ++kernel->calls_made == kernel->failing_call;
}

static int pin(void *context, pid_t pid, int cpu)
{
    struct stand_in *kernel = context;
    if (told_to_fail(kernel))
        return -kernel->failure;
    kernel->pinned = pid == kernel->server && cpu == kernel->cpu;
    return 0;
}

static int open_event(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    struct stand_in *kernel = context;
    if (pid == 0)
        return kernel->probe_failure[0] ? -kernel->probe_failure[0] : PROBE_FD;
    if (told_to_fail(kernel))
        return -kernel->failure;
    if (pid != kernel->server)
        return -ESRCH;
    if (!attr->exclude_kernel)
        return -EACCES;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY) {
        kernel->anchored = !attr->inherit;
        return ANCHOR_FD;
    }
    if (attr->type != PMU_TYPE)
        return -ENOENT;
    if (kernel->event_open)
        return -EBUSY;
    cr_assert_eq(cpu, kernel->cpu);
    kernel->attr = *attr;
    kernel->event_open = true;
    kernel->events++;
    kernel->filter[0] = '\0';
    kernel->times = (struct event_times){0};
    kernel->enabled = !attr->disabled;
    return EVENT_FD;
}

static void close_event(void *context, int fd)
{
    struct stand_in *kernel = context;
    if (fd == PROBE_FD)
        return;
    bool *open = fd == EVENT_FD ? &kernel->event_open : &kernel->anchored;
    cr_assert(*open && (fd == EVENT_FD || fd == ANCHOR_FD));
    *open = false;
}

static bool is_whole_pages(size_t size)
{
    return size >= RING_PAGE_SIZE && __builtin_popcountl(size) == 1;
}

static int map(void *context, int fd, size_t offset, size_t size, void **memory)
{
    struct stand_in *kernel = context;
    struct perf_event_mmap_page *page = kernel->page;
    if (told_to_fail(kernel))
        return -kernel->failure;
    bool valid = offset == 0
                     ? !page && is_whole_pages(size - RING_PAGE_SIZE)
                     : page && offset == page->aux_offset && size == page->aux_size &&
                           offset >= RING_PAGE_SIZE + page->data_size && is_whole_pages(size);
    if (fd != EVENT_FD || !valid)
        return -EINVAL;
    if (offset + size > kernel->lock_limit)
        return -kernel->short_of_memory;

    *memory = allocate(size, 1);
    if (offset == 0) {
        kernel->page = *memory;
        kernel->page->data_offset = RING_PAGE_SIZE;
        kernel->page->data_size = size - RING_PAGE_SIZE;
    } else {
        kernel->aux = *memory;
        kernel->ring = soft_ring_over(page, kernel->aux);
    }
    return 0;
}

static void unmap(void *context, void *memory, size_t size)
{
    struct stand_in *kernel = context;
    if (memory == kernel->aux) {
        cr_assert_eq(size, kernel->ring.aux.size);
        kernel->aux = NULL;
    } else {
        cr_assert(memory == kernel->page && size == RING_PAGE_SIZE + kernel->page->data_size);
        kernel->page = NULL;
    }
    free(memory);
}

static int set_filter(struct stand_in *kernel, const char *text)
{
    unsigned ranges = 0;
    for (const char *rest = text; (rest = strstr(rest, "filter ")); rest++)
        ranges++;
    if (kernel->address_ranges == 0)
        return -EINVAL;
    if (ranges > kernel->address_ranges)
        return -EOPNOTSUPP;
    snprintf(kernel->filter, sizeof kernel->filter, "%s", text);
    return 0;
}

static int control(void *context, int fd, unsigned long request, const char *argument)
{
    struct stand_in *kernel = context;
    if (fd == PROBE_FD)
        return -kernel->probe_failure[1];
    if (told_to_fail(kernel))
        return -kernel->failure;
    if (fd == EVENT_FD && request == PERF_EVENT_IOC_SET_FILTER)
        return set_filter(kernel, argument);
    if (fd != EVENT_FD || request != PERF_EVENT_IOC_ENABLE)
        return -ENOTTY;

    // This undoes no truncation: the kernel's disabling may still be pending.
    kernel->enabled = kernel->aux != NULL;
    return 0;
}

static int read_times(void *context, int fd, struct event_times *times)
{
    struct stand_in *kernel = context;
    if (told_to_fail(kernel))
        return -kernel->failure;
    *times = kernel->times;
    return fd == EVENT_FD ? 0 : -EBADF;
}

void stand_in_open(struct stand_in *kernel, unsigned address_ranges)
{
    *kernel = (struct stand_in){
        .calls = {kernel, pin, open_event, close_event, map, unmap, control, read_times},
        .sys_root = tree_open(),
        .address_ranges = address_ranges,
        .lock_limit = SIZE_MAX,
        .short_of_memory = EPERM,
        .server = STAND_IN_SERVER,
        .cpu = STAND_IN_CPU,
        .child = STAND_IN_SERVER,
    };
    tree_put_pmu(kernel->sys_root, address_ranges);
}

void stand_in_close(struct stand_in *kernel)
{
    tree_close(kernel->sys_root);
    cr_assert(!kernel->event_open && !kernel->anchored && !kernel->page && !kernel->aux);
}

void stand_in_fork(struct stand_in *kernel)
{
    kernel->child++;
    uint32_t server = (uint32_t)kernel->server;
    struct fork_record fork = {kernel->child, server, kernel->child, server, 0};
    soft_ring_record(&kernel->ring, PERF_RECORD_FORK, 0, &fork, sizeof fork);
    stand_in_run(kernel, server, "server", 6);
}

void stand_in_exit(struct stand_in *kernel, uint32_t tid)
{
    struct fork_record exit = {.pid = tid, .tid = tid};
    if (kernel->enabled && !kernel->ring.disabled)
        soft_ring_record(&kernel->ring, PERF_RECORD_EXIT, 0, &exit, sizeof exit);
}

void stand_in_run(struct stand_in *kernel, uint32_t tid, const void *packets, size_t size)
{
    if (!kernel->enabled || (tid != (uint32_t)kernel->server && !kernel->attr.inherit))
        return;
    // An event that cannot start on a full buffer counts as enabled, but not as running.
    kernel->times.enabled += 100000;
    kernel->times.running += kernel->ring.disabled ? 0 : 100000;
    bool named = kernel->attr.sample_id_all && kernel->attr.sample_type == PERF_SAMPLE_TID;
    kernel->ring.task = (struct record_task){named ? tid : 0, named ? tid : 0};
    soft_ring_write(&kernel->ring, packets, size);
    soft_ring_stop(&kernel->ring, 0);
}
