// truzz-pt doctor: what this machine offers, and how to fix what it lacks.
#include <inttypes.h>

#include "backends/afl/afl_map.h"
#include "cli/command.h"
#include "pt/capture/survey.h"
#include "sandbox/landlock.h"
#include "target/self_test.h"

#define FACT "%-21s"

static const char *yes_or_no(bool answer)
{
    return answer ? "yes" : "no";
}

static void print_hardware(const struct survey *survey)
{
    const struct pmu *pmu = &survey->pmu;
    printf(FACT "%s (family %u, model 0x%x, stepping %u), %u online\n", "CPU",
           *survey->cpu_name ? survey->cpu_name : "unknown", survey->cpu_family, survey->cpu_model,
           survey->cpu_stepping, survey->online_cpus);
    printf(FACT "%s\n", "hypervisor", yes_or_no(survey->hypervisor));
    printf(FACT "%s\n", "Intel PT", yes_or_no(survey->has_pt));
    if (!survey->has_pt)
        return;
    printf(FACT "%u\n", "  address filters", pmu->address_ranges);
    printf(FACT "%s\n", "  chained output", yes_or_no(pmu->chained_output));
    printf(FACT "0x%" PRIx32 "\n", "  PSB periods", pmu->psb_periods);
    printf(FACT "%s\n", "  timing packets", yes_or_no(pmu->timing));
    printf(FACT "%s\n", "  PTWRITE", yes_or_no(pmu->ptwrite));
}

static void print_kernel(const struct survey *survey)
{
    printf(FACT "%s\n", "Linux", *survey->kernel_release ? survey->kernel_release : "unknown");
    if (survey->has_perf_events)
        printf(FACT "%d%s\n", "perf_event_paranoid", survey->perf_event_paranoid,
               survey->may_monitor ? ", which does not bind this user" : "");
    else
        printf(FACT "unknown\n", "perf_event_paranoid");
    if (survey->lockable_bytes == SURVEY_UNLIMITED)
        printf(FACT "unlimited\n", "locked memory");
    else
        printf(FACT "%" PRIu64 " KiB\n", "locked memory", survey->lockable_bytes >> 10);
    printf(FACT "%s\n", "core_pattern", *survey->core_pattern ? survey->core_pattern : "unknown");
    printf(FACT "%s\n", "Landlock", yes_or_no(landlock_means(0)));
}

static void print_advice(const struct survey *survey)
{
    static const char *const weights[] = {
        [FINDING_NOTE] = "Note",
        [FINDING_WARNING] = "Warning",
        [FINDING_BLOCKS_PT] = "No --trace pt",
    };
    const struct survey_item *obstacle = survey_obstacle(survey);
    if (obstacle)
        printf("\n--trace auto takes translate: %s.\n", obstacle->problem);
    else
        puts("\n--trace auto takes pt for a target on whose seeds it is faster than translate,\n"
             "and agrees with it.\n"
             "`truzz-pt doctor --self-test` makes that check on a built-in program.");
    printf("For a program built with afl-cc it takes afl, and scans the map %s AVX2.\n",
           afl_map_best_drain() == afl_map_drain_avx2 ? "with" : "without");

    for (size_t i = 0; i < survey->finding_count; i++) {
        const struct survey_item *finding = &survey->findings[i];
        printf("\n%s: %s.\n    %s\n", weights[finding->weight], finding->problem, finding->command);
    }
    if (!landlock_means(0))
        puts("\nWarning: without Landlock, the sandbox is weaker; a campaign lists what it lacks.\n"
             "    add landlock to the kernel's lsm= list; until then, "
             "sudo -u nobody truzz-pt -- TARGET");
}

static bool run_part(const struct back_end *trace, enum self_test_part part)
{
    static const char *const names[SELF_TEST_PARTS] = {
        [SELF_TEST_SHORT] = "short runs",
        [SELF_TEST_LONG] = "a long run",
        [SELF_TEST_TASKS] = "threads and a child",
        [SELF_TEST_HANG] = "a hang, then runs",
    };
    struct agreement agreement;
    struct error cause;
    printf(FACT, names[part]);
    fflush(stdout);
    bool ok = self_test(trace, (struct pt_source){0}, part, &agreement, &cause);
    if (ok)
        printf("%s and translate agree on all %" PRIu64 " branches\n", trace->name,
               agreement.branches);
    else
        printf("FAILED: %s\n", cause.message);
    fflush(stdout);
    return ok;
}

static bool test_pt(const struct survey *survey, struct error *error)
{
    puts("Tracing a built-in program with this CPU's Intel PT. We have yet to hear of a run on\n"
         "hardware, so please paste the lines below into a report, whatever they say.\n");
    printf(FACT "%s\n", "truzz-pt", TRUZZ_VERSION);
    print_hardware(survey);
    print_kernel(survey);
    bool ok = true;
    for (enum self_test_part part = 0; part < SELF_TEST_PARTS; part++)
        ok &= run_part(&pt_back_end, part);
    return ok || fail(error, "the self-test of --trace pt failed; use --trace translate");
}

static bool run_self_test(const struct survey *survey, struct error *error)
{
    const struct survey_item *obstacle = survey_obstacle(survey);
    if (!obstacle)
        return test_pt(survey, error);
    printf(
        "Intel PT cannot be tested here: %s.\n"
        "Checking the decoders on software-made packets instead. This is not a hardware check.\n",
        obstacle->problem);
    run_part(&pt_soft_back_end, SELF_TEST_SHORT);
    return fail(error, "--trace pt was not tested; `truzz-pt doctor` says what it needs");
}

static bool doctor(const struct options *options, int *ending, struct error *error)
{
    struct survey survey;
    survey_open(&survey, "/sys", "/proc", NULL);
    bool ok = true;
    *ending = 0;
    if (options->self_test) {
        ok = run_self_test(&survey, error);
    } else {
        print_hardware(&survey);
        print_kernel(&survey);
        print_advice(&survey);
    }
    survey_close(&survey);
    return ok;
}

static bool check(const struct options *options, struct error *error)
{
    return !options->target || fail(error, "doctor examines the machine, and takes no target");
}

const struct command doctor_command = {
    .name = "doctor",
    .synopsis = "[--self-test]",
    .summary = "say what this machine offers, and how to fix what it lacks",
    .description =
        "Reports on Intel PT and the kernel's settings, says which back end --trace auto\n"
        "takes, and gives a command for each problem. With --self-test, the exit status\n"
        "is 0 only if this CPU's Intel PT gave the same edges as the translator, on\n"
        "short and long runs, with threads, and after a hang.\n",
    .examples = "  truzz-pt doctor\n"
                "  truzz-pt doctor --self-test\n",
    .groups = OPTIONS_DOCTOR,
    .check = check,
    .run = doctor,
};
