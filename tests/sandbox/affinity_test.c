#include <criterion/criterion.h>
#include <unistd.h>

#include "sandbox/affinity.h"

static cpu_set_t our_cores(void)
{
    cpu_set_t cores;
    cr_assert_eq(sched_getaffinity(0, sizeof cores, &cores), 0);
    return cores;
}

static void expect_cores(cpu_set_t expected)
{
    cpu_set_t cores = our_cores();
    cr_expect(CPU_EQUAL(&cores, &expected));
}

static cpu_set_t only(int cpu)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET((size_t)cpu, &cores);
    return cores;
}

// One test, because two at once would take each other's cores.
Test(affinity, takes_each_free_core_once)
{
    cpu_set_t allowed = our_cores();
    struct affinity first, second;
    affinity_open(&first, false);
    cr_expect_eq(first.cpu, -1);
    expect_cores(allowed);

    affinity_open(&first, true);
    int cpu = first.cpu;
    if (cpu < 0 || CPU_COUNT(&allowed) == 1) {
        expect_cores(allowed);
        cr_skip_test("there is no free core to choose");
    }
    cr_expect(CPU_ISSET((size_t)cpu, &allowed));
    expect_cores(only(cpu));

    // Confined to one core, there is nothing to choose.
    affinity_open(&second, true);
    cr_expect_eq(second.cpu, cpu);
    affinity_close(&second);

    // A rival that has claimed the core, but is not bound to it yet.
    sched_setaffinity(0, sizeof allowed, &allowed);
    affinity_open(&second, true);
    cr_expect_neq(second.cpu, cpu);
    affinity_close(&second);
    affinity_close(&first);
    expect_cores(allowed);

    // A rival that is bound to it without a claim, as AFL++ is.
    int leash[2];
    cr_assert_eq(pipe(leash), 0);
    pid_t rival = fork();
    if (rival == 0) {
        close(leash[1]);
        _exit((int)read(leash[0], &cpu, 1));
    }
    cpu_set_t core = only(cpu);
    cr_assert_eq(sched_setaffinity(rival, sizeof core, &core), 0);
    affinity_open(&second, true);
    cr_expect_neq(second.cpu, cpu);
    affinity_close(&second);
    close(leash[1]);
}
