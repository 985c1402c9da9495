#include "pt/capture/survey.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "pt/capture/capture.h"
#include "pt/capture/kernel_file.h"

#define BLANKS        " \t"
#define WITHOUT_PT    "truzz-pt --trace translate -- TARGET"
#define OLDEST_KERNEL "6.1" // that capture has been run on
#define MAX_PARANOID  2     // the strictest level at which users may trace their own processes

// A file that cannot be read is empty.
static char *text_of(const char *root, const char *name)
{
    struct error ignored;
    char *text = kernel_file_text(root, name, &ignored);
    return text ? text : allocate(1, 1);
}

static char *printable_text_of(const char *root, const char *name)
{
    char *text = text_of(root, name);
    char *printable = text_printable(text);
    free(text);
    return printable;
}

// The value on the first line that reads "KEY: value", or NULL. It runs to the end of the line.
static const char *find_field(const char *text, const char *key)
{
    for (const char *line = text; *line; line += strspn(line, "\n")) {
        if (strncmp(line, key, strlen(key)) == 0) {
            const char *colon = line + strlen(key);
            colon += strspn(colon, BLANKS);
            if (*colon == ':')
                return colon + 1 + strspn(colon + 1, BLANKS);
        }
        line += strcspn(line, "\n");
    }
    return NULL;
}

static char *text_field(const char *text, const char *key)
{
    const char *value = find_field(text, key);
    char *line = format_string("%.*s", value ? (int)strcspn(value, "\n") : 0, value ? value : "");
    char *printable = text_printable(line);
    free(line);
    return printable;
}

static uint64_t number_field(const char *text, const char *key, unsigned base)
{
    const char *value = find_field(text, key);
    uint64_t number;
    return value && scan_number(&value, base, &number) ? number : 0;
}

static bool has_word(const char *words, const char *word)
{
    for (; *words; words += strspn(words, " ")) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return true;
        words += length;
    }
    return false;
}

static void read_cpu(struct survey *survey, const char *sys_root, const char *proc_root)
{
    char *info = text_of(proc_root, "cpuinfo");
    survey->cpu_vendor = text_field(info, "vendor_id");
    survey->cpu_name = text_field(info, "model name");
    survey->cpu_family = (unsigned)number_field(info, "cpu family", 10);
    survey->cpu_model = (unsigned)number_field(info, "model", 10);
    survey->cpu_stepping = (unsigned)number_field(info, "stepping", 10);
    for (const char *rest = info; (rest = find_field(rest, "processor"));)
        survey->online_cpus++;

    char *flags = text_field(info, "flags");
    survey->cpu_has_pt = has_word(flags, "intel_pt");
    survey->hypervisor = has_word(flags, "hypervisor");
    free(flags);
    free(info);

    // The kernel has a PMU of this name only where there are two kinds of core.
    survey->performance_cores =
        printable_text_of(sys_root, "bus/event_source/devices/cpu_core/cpus");
}

// Perf asks for capabilities in the first user namespace, the only one that maps every user.
static uint64_t read_capabilities(const char *proc_root)
{
    char *status = text_of(proc_root, "self/status");
    char *users = text_of(proc_root, "self/uid_map");
    bool first_namespace = *users == '\0' || has_word(users, "4294967295");
    uint64_t capabilities = first_namespace ? number_field(status, "CapEff", 16) : 0;
    free(users);
    free(status);
    return capabilities;
}

static void read_permissions(struct survey *survey, const char *proc_root)
{
    char *text = text_of(proc_root, "sys/kernel/perf_event_paranoid");
    const char *digits = text + (*text == '-');
    uint64_t level;
    survey->has_perf_events = scan_number(&digits, 10, &level) && level <= INT32_MAX;
    if (survey->has_perf_events)
        survey->perf_event_paranoid = *text == '-' ? -(int)level : (int)level;
    free(text);

    // The levels above are Debian's and Ubuntu's own, and CAP_PERFMON does not lift them.
    uint64_t exempting = 1ULL << CAP_SYS_ADMIN;
    if (survey->perf_event_paranoid <= MAX_PARANOID)
        exempting |= 1ULL << CAP_PERFMON;
    uint64_t capabilities = read_capabilities(proc_root);
    survey->may_monitor = capabilities & exempting;
    survey->may_lock = capabilities & 1ULL << CAP_IPC_LOCK;
}

static uint64_t read_lock_limit(const char *proc_root)
{
    static const char row[] = "Max locked memory";
    char *limits = text_of(proc_root, "self/limits");
    const char *soft = strstr(limits, row);
    uint64_t bytes = 0;
    if (soft) {
        soft += strlen(row);
        soft += strspn(soft, BLANKS);
        if (!scan_number(&soft, 10, &bytes))
            bytes = strncmp(soft, "unlimited", strlen("unlimited")) == 0 ? SURVEY_UNLIMITED : 0;
    }
    free(limits);
    return bytes;
}

// The kernel charges a buffer to the user's allowance first, and the excess to RLIMIT_MEMLOCK.
static void read_locked_memory(struct survey *survey, const char *proc_root)
{
    struct error ignored;
    uint64_t kilobytes;
    if (kernel_file_number(proc_root, "sys/kernel/perf_event_mlock_kb", 10, &kilobytes, &ignored) &&
        kilobytes <= INT32_MAX)
        survey->perf_lock_bytes = kilobytes << 10;
    survey->lock_limit_bytes = read_lock_limit(proc_root);

    uint64_t time_limit;
    if (survey->may_lock || survey->perf_event_paranoid < 0 ||
        __builtin_mul_overflow(survey->perf_lock_bytes, survey->online_cpus, &time_limit) ||
        __builtin_add_overflow(time_limit, survey->lock_limit_bytes, &survey->lockable_bytes))
        survey->lockable_bytes = SURVEY_UNLIMITED;
}

static void add_finding(struct survey *survey, enum finding_weight weight, const char *problem,
                        const char *command)
{
    if (survey->finding_count < SURVEY_MAX_FINDINGS)
        survey->findings[survey->finding_count++] =
            (struct survey_item){weight, text_printable(problem), text_printable(command)};
}

static const char *why_no_pt(const struct survey *survey)
{
    if (survey->cpu_has_pt)
        return "the CPU has Intel PT, but the kernel does not offer it or /sys is hidden";
    if (*survey->cpu_vendor == '\0')
        return "the kernel offers no Intel PT";
    if (strcmp(survey->cpu_vendor, "GenuineIntel") != 0)
        return "only Intel's CPUs have Intel PT";
    if (survey->hypervisor)
        return "the hypervisor hides Intel PT from this virtual machine, as nearly all do";
    return "this CPU has no Intel PT, or its firmware hides it";
}

static void check_hardware(struct survey *survey, const char *sys_root)
{
    struct error error;
    survey->has_pt = pmu_read(&survey->pmu, sys_root, &error);
    if (!survey->has_pt) {
        add_finding(survey, FINDING_BLOCKS_PT,
                    pmu_exists(sys_root) ? error.message : why_no_pt(survey), WITHOUT_PT);
        return;
    }
    if (survey->pmu.address_ranges == 0)
        add_finding(survey, FINDING_WARNING,
                    "the CPU has no address filters, so every library is traced and decoded",
                    WITHOUT_PT);
    if (!survey->pmu.chained_output)
        add_finding(survey, FINDING_WARNING,
                    "the CPU cannot chain output buffers, so long traces are often cut short",
                    WITHOUT_PT);

    const char *cores = survey->performance_cores;
    if (*cores != '\0' && cores[strspn(cores, "0123456789,-")] == '\0') {
        char *command = format_string("taskset -c %s truzz-pt -- TARGET", cores);
        add_finding(survey, FINDING_NOTE,
                    "the CPU has two kinds of core, and the kernel describes the Intel PT of one",
                    command);
        free(command);
    }
}

// Only the kernel knows all that stands in the way, such as a seccomp filter, so it is asked.
static void check_kernel(struct survey *survey, const struct perf_calls *calls)
{
    struct refusal refusal = capture_probe(&survey->pmu, calls);
    if (refusal.number == EACCES && survey->perf_event_paranoid > MAX_PARANOID &&
        !survey->may_monitor) {
        add_finding(survey, FINDING_BLOCKS_PT,
                    "perf_event_paranoid forbids users to trace even their own processes",
                    "sudo sysctl kernel.perf_event_paranoid=2");
    } else if (refusal.number) {
        char *problem = refusal_problem(&refusal);
        add_finding(survey, FINDING_BLOCKS_PT, problem, refusal.remedy);
        free(problem);
    }
    if (*survey->kernel_release && strverscmp(survey->kernel_release, OLDEST_KERNEL) < 0)
        add_finding(survey, FINDING_WARNING,
                    "capture has not been tried on a kernel before Linux " OLDEST_KERNEL,
                    "truzz-pt doctor --self-test");
}

static void check_locked_memory(struct survey *survey)
{
    uint64_t overhead = RING_PAGE_SIZE + CAPTURE_RECORDS_SIZE;
    if (survey->lockable_bytes >= CAPTURE_DEFAULT_BUFFER / 2 + overhead)
        return;
    bool usable = survey->lockable_bytes >= CAPTURE_MIN_BUFFER + overhead;
    char *problem = format_string("only %" PRIu64 " KiB of memory may be locked, %s",
                                  survey->lockable_bytes >> 10,
                                  usable ? "so long runs may overfill the trace buffer"
                                         : "which is too little for a trace buffer");
    add_finding(survey, usable ? FINDING_WARNING : FINDING_BLOCKS_PT, problem,
                "sudo sysctl kernel.perf_event_mlock_kb=8192");
    free(problem);
}

void survey_open(struct survey *survey, const char *sys_root, const char *proc_root,
                 const struct perf_calls *calls)
{
    *survey = (struct survey){0};
    read_cpu(survey, sys_root, proc_root);
    read_permissions(survey, proc_root);
    read_locked_memory(survey, proc_root);
    survey->kernel_release = printable_text_of(proc_root, "sys/kernel/osrelease");
    survey->core_pattern = printable_text_of(proc_root, "sys/kernel/core_pattern");

    check_hardware(survey, sys_root);
    if (survey->has_pt)
        check_kernel(survey, calls);
    if (survey->has_pt && survey->has_perf_events)
        check_locked_memory(survey);
    if (survey->core_pattern[0] == '|' || survey->core_pattern[0] == '@')
        add_finding(survey, FINDING_WARNING,
                    "core dumps go to a program, which can slow a crash until it looks like a hang",
                    "sudo sysctl kernel.core_pattern=core");
}

void survey_close(struct survey *survey)
{
    for (size_t i = 0; i < survey->finding_count; i++) {
        free(survey->findings[i].problem);
        free(survey->findings[i].command);
    }
    free(survey->cpu_vendor);
    free(survey->cpu_name);
    free(survey->performance_cores);
    free(survey->kernel_release);
    free(survey->core_pattern);
    *survey = (struct survey){0};
}

const struct survey_item *survey_obstacle(const struct survey *survey)
{
    for (size_t i = 0; i < survey->finding_count; i++) {
        if (survey->findings[i].weight == FINDING_BLOCKS_PT)
            return &survey->findings[i];
    }
    return NULL;
}
