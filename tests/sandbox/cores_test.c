// The choice of a CPU, on made-up /sys trees.
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sandbox/cores.h"
#include "tests/pt/capture/support.h"

static void put(const char *root, size_t cpu, const char *name, const char *text)
{
    char *path = format_string("system/cpu/cpu%zu/%s", cpu, name);
    tree_put(root, path, text);
    free(path);
}

// Takes CPUs until none is left. `allowed` has a bit for each.
static void expect_order(const char *root, unsigned allowed, const char *expected)
{
    cpu_set_t all, taken;
    CPU_ZERO(&all);
    CPU_ZERO(&taken);
    for (size_t cpu = 0; cpu < 10; cpu++)
        if (allowed >> cpu & 1)
            CPU_SET(cpu, &all);
    struct cores cores;
    cores_read(&cores, root, &all);
    char order[11] = "", *at = order;
    for (int cpu; (cpu = cores_best(&cores, &all, &taken)) >= 0; CPU_SET((size_t)cpu, &taken))
        *at++ = (char)('0' + cpu);
    cr_expect_str_eq(order, expected);
}

Test(cores, go_from_the_top_where_nothing_is_known)
{
    expect_order("/nowhere", 0x0f, "3210");
    expect_order("/nowhere", 0x15, "420");
}

// As on Meteor Lake: two threads on each performance core, and the slowest cores come last.
Test(cores, go_by_speed_and_leave_second_threads_for_last)
{
    char *root = tree_open();
    for (size_t cpu = 0; cpu < 4; cpu++)
        put(root, cpu, "topology/thread_siblings_list", cpu < 2 ? "0-1\n" : "2-3\n");
    expect_order(root, 0x0f, "3120");

    tree_put(root, "cpu_atom/cpus", "4-5,6,7\n");
    expect_order(root, 0xff, "31765420");
    expect_order(root, 0xf1, "07654");

    for (size_t cpu = 0; cpu < 8; cpu++)
        put(root, cpu, "cpufreq/cpuinfo_max_freq",
            cpu < 4   ? "4800000\n"
            : cpu < 6 ? "3800000\n"
                      : "2500000\n");
    expect_order(root, 0xff, "31547620");

    // AMD's compact cores differ only in their frequency.
    tree_delete(root, "cpu_atom/cpus");
    expect_order(root, 0xff, "31547620");
    tree_close(root);
}
