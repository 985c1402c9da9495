// One made-up tree serves as both /sys and /proc.
#include "pt/capture/survey.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tests/pt/capture/stand_in.h"
#include "tests/pt/capture/support.h"

#define PARANOID "sys/kernel/perf_event_paranoid"
#define MLOCK    "sys/kernel/perf_event_mlock_kb"
#define CORES    "bus/event_source/devices/cpu_core/cpus"

#define CPU(vendor, flags)                                                                         \
    "processor\t: 0\nvendor_id\t: " vendor "\ncpu family\t: 6\nmodel name\t: 13th Gen\n"           \
    "model\t\t: 183\nstepping\t: 1\nflags\t\t: fpu " flags " sse\n\nprocessor\t: 1\n\n"
#define LIMITS(soft) "Max open files  1024  4096  files\nMax locked memory  " soft "  9  bytes\n"

static const char *const healthy[][2] = {
    {"cpuinfo", CPU("GenuineIntel", "intel_pt")},
    {PARANOID, "2\n"},
    {MLOCK, "516\n"},
    {"sys/kernel/core_pattern", "core\n"},
    {"self/limits", LIMITS("8388608")},
    {"self/status", "Name:\ttruzz-pt\nCapEff:\t0000000000000000\n"},
    {"self/uid_map", "         0          0 4294967295\n"},
    {"sys/kernel/osrelease", "6.12.9-amd64\n"},
    {CORES, ""},
};

static struct stand_in kernel; // each test has a process of its own

static char *healthy_machine(void)
{
    stand_in_open(&kernel, 2);
    char *root = kernel.sys_root;
    for (size_t i = 0; i < COUNT_OF(healthy); i++)
        tree_put(root, healthy[i][0], healthy[i][1]);
    return root;
}

static void expect_no_finding(const char *root)
{
    struct survey survey;
    survey_open(&survey, root, root, &kernel.calls);
    cr_assert_eq(survey.finding_count, 0, "%s", survey.findings[0].problem);
    survey_close(&survey);
}

static void expect_finding(const char *root, enum finding_weight weight, const char *problem,
                           const char *command)
{
    struct survey survey;
    survey_open(&survey, root, root, &kernel.calls);
    cr_assert(survey.finding_count == 1 && survey.findings[0].weight == weight, "%s", problem);
    cr_assert_eq(survey_obstacle(&survey), weight == FINDING_BLOCKS_PT ? survey.findings : NULL);
    assert_mentions(survey.findings[0].problem, problem);
    assert_mentions(survey.findings[0].command, command);
    survey_close(&survey);
}

Test(survey, reads_the_facts)
{
    char *root = healthy_machine();
    struct survey survey;
    survey_open(&survey, root, root, &kernel.calls);
    cr_assert(survey.has_pt && survey.cpu_has_pt && survey.pmu.address_ranges == 2);
    cr_assert(survey.cpu_family == 6 && survey.cpu_model == 183 && survey.cpu_stepping == 1);
    cr_assert(survey.online_cpus == 2 && !survey.hypervisor && survey.perf_event_paranoid == 2);
    cr_assert_eq(survey.lockable_bytes, 2 * 516 * 1024 + 8388608);
    cr_assert_str_eq(survey.cpu_name, "13th Gen");
    cr_assert_str_eq(survey.core_pattern, "core");
    cr_assert_eq(survey.finding_count, 0);
    survey_close(&survey);
    tree_close(root);
}

Test(survey, says_why_there_is_no_pt)
{
    static const char *const cases[][2] = {
        {CPU("GenuineIntel", "intel_pt"), "the kernel does not offer"},
        {CPU("GenuineIntel", "hypervisor"), "virtual machine"},
        {CPU("GenuineIntel", "intel_ptx"), "this CPU has no"},
        {CPU("AuthenticAMD", "hypervisor"), "only Intel's"},
        {"", "the kernel offers no"},
    };
    char *root = healthy_machine();
    tree_put(root, PMU_PATH "type", "?");
    expect_finding(root, FINDING_BLOCKS_PT, "intel_pt/type", "--trace translate");
    tree_delete(root, PMU_PATH);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tree_put(root, "cpuinfo", cases[i][0]);
        expect_finding(root, FINDING_BLOCKS_PT, cases[i][1], "--trace translate");
    }
    tree_close(root);
}

Test(survey, paranoia_yields_only_to_a_real_capability)
{
    char *root = healthy_machine();
    tree_put(root, PARANOID, "3\n");
    expect_no_finding(root); // to an unpatched kernel, that is the same as 2
    kernel.probe_failure[0] = EACCES;
    tree_put(root, "self/status", "CapEff:\t0000004000000000\n"); // CAP_PERFMON
    expect_finding(root, FINDING_BLOCKS_PT, "paranoid", "sysctl kernel.perf_event_paranoid=2");
    tree_put(root, "self/status", "CapEff:\t0000000000200000\n"); // CAP_SYS_ADMIN
    expect_finding(root, FINDING_BLOCKS_PT, "Permission denied", "sysctl");
    tree_put(root, "self/uid_map", "0 1000 1\n");
    expect_finding(root, FINDING_BLOCKS_PT, "paranoid", "sysctl");
    tree_close(root);
}

Test(survey, asks_the_kernel_itself)
{
    char *root = healthy_machine();
    kernel.probe_failure[1] = EINVAL;
    expect_finding(root, FINDING_BLOCKS_PT, "address filters", "Linux 6.1");
    kernel.probe_failure[0] = EPERM;
    expect_finding(root, FINDING_BLOCKS_PT, "seccomp", "--cap-add PERFMON");
    kernel.probe_failure[0] = kernel.probe_failure[1] = 0;
    tree_put(root, "sys/kernel/osrelease", "5.19.0-46-generic\n");
    expect_finding(root, FINDING_WARNING, "before Linux 6.1", "--self-test");
    tree_close(root);
}

Test(survey, weighs_the_locked_memory)
{
    char *root = healthy_machine();
    tree_put(root, "self/limits", LIMITS("65536"));
    expect_finding(root, FINDING_WARNING, "1096 KiB", "kernel.perf_event_mlock_kb=");
    tree_put(root, MLOCK, "0\n");
    expect_finding(root, FINDING_BLOCKS_PT, "64 KiB", "kernel.perf_event_mlock_kb=");

    tree_put(root, PARANOID, "-1\n");
    expect_no_finding(root);
    tree_put(root, PARANOID, "2\n");
    tree_put(root, "self/limits", LIMITS("unlimited"));
    expect_no_finding(root);
    tree_put(root, "self/limits", LIMITS("0"));
    tree_put(root, "self/status", "CapEff:\t0000000000004000\n");
    expect_no_finding(root);
    tree_close(root);
}

Test(survey, warns_of_what_costs_runs)
{
    char *root = healthy_machine();
    tree_put_pmu(root, 0);
    expect_finding(root, FINDING_WARNING, "no address filters", "--trace translate");
    tree_put_pmu(root, 2);
    tree_put(root, PMU_PATH "caps/topa_multiple_entries", "0\n");
    expect_finding(root, FINDING_WARNING, "cut short", "--trace translate");
    tree_put_pmu(root, 2);
    tree_put(root, CORES, "0-15\n");
    expect_finding(root, FINDING_NOTE, "two kinds of core", "taskset -c 0-15 ");
    tree_put(root, CORES, "0; reboot\n");
    tree_put(root, "sys/kernel/core_pattern", "|/usr/share/apport/apport %p\n");
    expect_finding(root, FINDING_WARNING, "core dumps", "sysctl kernel.core_pattern=core");
    tree_close(root);
}

Test(survey, an_empty_machine_has_no_pt)
{
    char *root = tree_open();
    expect_finding(root, FINDING_BLOCKS_PT, "no Intel PT", "--trace translate");
    tree_close(root);
}

Test(survey, garbled_files_give_printable_text)
{
    char *root = healthy_machine();
    uint64_t seed = 5;
    for (unsigned round = 0; round < 2000; round++) {
        const char *const *file = healthy[draw(&seed, COUNT_OF(healthy))];
        char *text = garble(&seed, file[1]);
        tree_put(root, file[0], text);
        free(text);

        struct survey survey;
        survey_open(&survey, root, root, &kernel.calls);
        char *shown = format_string("%s%s%s%s", survey.cpu_vendor, survey.cpu_name,
                                    survey.performance_cores, survey.core_pattern);
        cr_assert(survey.has_pt && !strpbrk(shown, "\x1b\n\xff"), "round %u", round);
        free(shown);
        survey_close(&survey);
    }
    tree_close(root);
}
