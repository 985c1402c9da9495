#include "cli/option_table.h"

#include <string.h>

#include "base/memory.h"
#include "fuzz/hosts/hosts.h"

enum {
    MAX_DICTIONARIES = 4,     // as in AFL++
    MAX_FOREIGN_FOLDERS = 32, // likewise
    MAX_JOBS = 1000,          // workers; the usual limit on open files allows no more
};

#define AT(field) offsetof(struct options, field)

// clang-format off
static const struct option_row rows[] = {
    {"-i", "PATH", OPTIONS_INPUT, parse_path, AT(input),
     .help = "what to run the target on, as described above"},

    {"-o", "DIR", OPTIONS_CAMPAIGN, parse_path, AT(output),
     .help = "keep findings in DIR/default (default: truzz-out)"},
    {"-V", "SECONDS", OPTIONS_CAMPAIGN, parse_number, AT(seconds),
     "stop after this time", 1, INT32_MAX},
    {"-E", "EXECS", OPTIONS_CAMPAIGN, parse_number, AT(executions),
     "stop after about this many executions", 1, UINT64_MAX},
    {"-t", "MS[+]", OPTIONS_CAMPAIGN, parse_timeout, AT(timeout),
     "time-out of one run; with +, the most it may be", 1, INT32_MAX},
    {"-s", "SEED", OPTIONS_CAMPAIGN, parse_number, AT(random_seed),
     "random seed; with -E, the campaign repeats", 0, UINT64_MAX},
    {"--stop-on-crash", NULL, OPTIONS_CAMPAIGN, parse_flag, AT(stop_on_crash),
     .help = "stop at the first crash, with exit status 3"},
    {"--baseline", "FILE", OPTIONS_CAMPAIGN, parse_path, AT(baseline), .help = "but not at the bugs in this output of triage --json"},

    {"-j", "N|auto", OPTIONS_PARALLEL, parse_jobs, AT(jobs),
     "run N workers, or one on each free core", 1, MAX_JOBS},
    {"-M", "NAME", OPTIONS_PARALLEL, parse_instance, AT(instance),
     .help = "be the main instance, in DIR/NAME"},
    {"-S", "NAME", OPTIONS_PARALLEL, parse_instance, AT(instance),
     .help = "be a secondary instance, in DIR/NAME"},
    {"-F", "DIR", OPTIONS_PARALLEL, parse_list, AT(foreign),
     "also take inputs from this folder; up to 32", 0, MAX_FOREIGN_FOLDERS},

    {"--cluster", "URL", OPTIONS_CLUSTER, parse_url, AT(cluster.url),
     .help = "a NATS server: nats://HOST[:PORT][/NAME], or tls://"},
    {"--cluster-creds", "FILE", OPTIONS_CLUSTER, parse_path, AT(cluster.creds),
     .help = "log in with this credentials file"},
    {"--cluster-nkey", "FILE", OPTIONS_CLUSTER, parse_path, AT(cluster.nkey),
     .help = "log in with the seed in this file"},
    {"--cluster-ca", "FILE", OPTIONS_CLUSTER, parse_path, AT(cluster.authority),
     .help = "use TLS, and trust this authority too"},
    {"--cluster-cert", "FILE", OPTIONS_CLUSTER, parse_path, AT(cluster.certificate),
     .help = "use TLS, and show this client certificate"},
    {"--cluster-key", "FILE", OPTIONS_CLUSTER, parse_path, AT(cluster.key),
     .help = "the certificate's key, unless its file has it"},

    {"--host", HOST_CHOICES, OPTIONS_STRATEGY, parse_name, AT(host),
     .help = "the strategy that Truzz is applied to"},
    {"-p", "fast|coe|explore|exploit|lin|quad", OPTIONS_STRATEGY, parse_position, AT(schedule),
     .help = "aflfast: the power schedule (default: fast)"},
    {"-L", "MINUTES", OPTIONS_STRATEGY, parse_number, AT(pacemaker_minutes),
     "mopt: start the pacemaker after this long a lull", 0, INT32_MAX},
    {"--domain", "cmp|mem|perf|slow|valid|diff", OPTIONS_STRATEGY, parse_set, AT(domains),
     .help = "fuzzfactory: what else to reward, as in cmp,mem"},
    {"--valid-exit", "STATUS,...", OPTIONS_STRATEGY, parse_statuses, AT(valid_exits),
     "fuzzfactory: how valid inputs exit (default: 0)", 0, UINT8_MAX},
    {"--error-sites", "FILE", OPTIONS_STRATEGY, parse_path, AT(error_sites),
     .help = "fuzzfactory: code that valid inputs never reach"},
    {"--changed", "FILE", OPTIONS_STRATEGY, parse_path, AT(changes),
     .help = "aim at changed code: an older build, or a list"},
    {"-x", "DICT", OPTIONS_STRATEGY, parse_list, AT(dictionaries),
     "an AFL dictionary, file or folder; up to 4", 0, MAX_DICTIONARIES},
    {"--grammar", "FILE", OPTIONS_STRATEGY, parse_path, AT(grammar),
     .help = "a file, or json, xml, sql, javascript or none"},
    {"-g", "BYTES", OPTIONS_STRATEGY, parse_number, AT(min_length),
     "shortest generated input (default: 1)", 1, INPUT_MAX_SIZE},
    {"-G", "BYTES", OPTIONS_STRATEGY, parse_number, AT(max_length),
     "longest input (default: 1 MiB, or to fit the seeds)", 1, INPUT_MAX_SIZE},
    {"-D", NULL, OPTIONS_STRATEGY, parse_on, AT(deterministic),
     .help = "run the deterministic stages"},
    {"-d", NULL, OPTIONS_STRATEGY, parse_off, AT(deterministic),
     .help = "skip the deterministic stages"},
    {"-z", NULL, OPTIONS_STRATEGY, parse_off, AT(deterministic),
     .help = "the same as -d"},
    {"--no-byte-analysis", NULL, OPTIONS_STRATEGY, parse_flag, AT(no_byte_analysis),
     .help = "find neither validation bytes nor fields"},
    {"--no-seed-rank", NULL, OPTIONS_STRATEGY, parse_flag, AT(no_seed_rank),
     .help = "take seeds in the host's order, not by new edges"},

    {"--threshold", "F", OPTIONS_ANALYSIS, parse_fraction, AT(threshold),
     .help = "split intervals of higher fitness (default: 0.2)"},
    {"--min-interval", "BYTES", OPTIONS_ANALYSIS, parse_number, AT(min_interval),
     "never split an interval this short (default: 1)", 1, INPUT_MAX_SIZE},
    {"--lp", "P", OPTIONS_ANALYSIS, parse_chance, AT(floor),
     .help = "least chance that a byte may change (default: 0.05)"},

    {"--function", "NAME(ARGS)", OPTIONS_TARGET, parse_path, AT(function),
     .help = "call this in place of main; NAME gets data, size"},
    {"--start-input", "FILE", OPTIONS_TARGET, parse_path, AT(start_input),
     .help = "with _ in that call: what the program starts on"},
    {"--sysroot", "DIR", OPTIONS_TARGET, parse_path, AT(sysroot),
     .help = "run the target with this unpacked image as its /"},
    {"-t", "MS", OPTIONS_TARGET, parse_timeout, AT(timeout),
     "time-out of one run", 1, INT32_MAX},
    {"-m", "MB|none", OPTIONS_TARGET, parse_limit, AT(memory_mb),
     "limit address space (default: 2048 MB resident)", 0, INT32_MAX},
    {"-e", "EXT", OPTIONS_TARGET, parse_extension, AT(extension),
     .help = "the input file's extension (default: its own)"},
    {"--sidecars", "DIR", OPTIONS_TARGET, parse_path, AT(sidecars),
     .help = "put these files beside it; @@ is its name's stem"},
    {"-f", "FILE", OPTIONS_TARGET, parse_path, AT(input_file),
     .help = "put each input in FILE, where the target reads it"},
    {"--input", "argv|env:NAME", OPTIONS_TARGET, parse_input_place, AT(input_place),
     .help = "pass each input as arguments, or in a variable"},
    {"--port", "[tcp:|udp:]N|PATH", OPTIONS_TARGET, parse_port, AT(port),
     .help = "send each input to this socket, as a session"},
    {"--schedule", "N", OPTIONS_SCHEDULE, parse_number, AT(thread_schedule),
     "order the threads so (default: the file's sched:)", 1, 2 * (uint64_t)MAX_SCHEDULE},
    {"--crash-exit", "STATUS,...", OPTIONS_TARGET, parse_statuses, AT(crash_exits),
     "count these exit statuses as crashes", 0, UINT8_MAX},
    {"--allow-write", "PATH", OPTIONS_TARGET, parse_list, AT(writable),
     .help = "let the target write there; may be repeated"},
    {"--allow-network", NULL, OPTIONS_TARGET, parse_flag, AT(allow_network),
     .help = "let the target use the network and Unix sockets"},
    {"--no-sandbox", NULL, OPTIONS_TARGET, parse_flag, AT(no_sandbox),
     .help = "lift all but the limits on file size and secrets"},

    // compare takes both groups, so its own row comes first.
    {"--trace", "MODE[,MODE]", OPTIONS_COMPARE, parse_sides, AT(compare),
     .help = "of side A, or of both: translate|pt|pt-soft|afl"},
    {"--trace", TRACE_CHOICES, OPTIONS_TRACING, parse_back_end, AT(trace),
     .help = "where edges come from"},
    {"--module", "GLOB", OPTIONS_TRACING, parse_list, AT(modules),
     .help = "trace only these modules; may be repeated"},
    {"--skip-module", "GLOB", OPTIONS_TRACING, parse_list, AT(skipped_modules),
     .help = "never trace these modules; may be repeated"},
    {"--allocator", "NAME(ARGS)", OPTIONS_TRACING, parse_list, AT(allocators),
     "check the blocks of this function; up to 32", 0, MAX_ALLOCATORS},
    {"--reset", "auto|restore|fork", OPTIONS_TRACING, parse_choice, AT(reset),
     .help = "how the target is reset between inputs"},

    {"--heap-check", "all|new|off", OPTIONS_HEAP, parse_position, AT(heap_check),
     .help = "check every input, or new entries and a sample"},

    {"--decoder", "fast|libipt", OPTIONS_DECODING, parse_choice, AT(decoder),
     .help = "what turns PT packets into edges (default: fast)"},

    {"--soft-interrupts", "N", OPTIONS_TRACING, parse_number, AT(soft_interrupts),
     "pt-soft: interrupt after one branch in N", 1, UINT32_MAX},
    {"--soft-overflows", "N", OPTIONS_TRACING, parse_number, AT(soft_overflows),
     "pt-soft: lose packets after one branch in N", 1, UINT32_MAX},
    {"--soft-long-tnt", NULL, OPTIONS_TRACING, parse_flag, AT(soft_long_tnt),
     .help = "pt-soft: pack 47 branches to a packet, not 6"},

    {"--native", NULL, OPTIONS_RUN, parse_flag, AT(native),
     .help = "run the target untouched, with real sockets"},
    {"--heap-check", "all|new|off", OPTIONS_RUN, parse_position, AT(heap_check),
     .help = "all or new: report the first heap fault, and abort"},
    {"--pcap", "FILE", OPTIONS_RUN, parse_path, AT(pcap),
     .help = "write a session's dialogue as a capture"},

    {"-o", "TRACE", OPTIONS_RECORDING, parse_path, AT(output),
     .help = "the trace file to write"},

    {"--pt", "TRACE", OPTIONS_TRACE_FILE, parse_path, AT(raw_trace),
     .help = "a file of raw packets"},
    {"--elf", "FILE[:BASE]", OPTIONS_TRACE_FILE, parse_list, AT(elf_images),
     .help = "an ELF file, with its lowest segment at BASE"},
    {"--raw", "FILE[:FROM-TO]:BASE", OPTIONS_TRACE_FILE, parse_list, AT(raw_images),
     .help = "a file's bytes, or a range of them, at BASE"},
    {"--module", "GLOB", OPTIONS_TRACE_FILE, parse_list, AT(modules),
     .help = "of a perf.data, show only these modules; may be repeated"},
    {"--skip-module", "GLOB", OPTIONS_TRACE_FILE, parse_list, AT(skipped_modules),
     .help = "of a perf.data, never show these modules; may be repeated"},

    {"--against", "MODE|PROGRAM", OPTIONS_COMPARE, parse_rival, AT(compare),
     .help = "the back end of side B, or the path of its program"},
    {"--against-target", "PROGRAM", OPTIONS_COMPARE, parse_path, AT(compare.program),
     .help = "the program of side B, which gets the same ARGS"},
    {"--analyse", "N", OPTIONS_COMPARE, parse_number, AT(compare.analysed),
     "compare the byte fitness of N inputs (default: 8)", 0, UINT32_MAX},
    {"--timing", "MS", OPTIONS_COMPARE, parse_number, AT(compare.timing_ms),
     "time each side this long; 0 skips (default: 1000)", 0, INT32_MAX},
    {"--html", NULL, OPTIONS_COMPARE, parse_flag, AT(compare.html),
     .help = "print the results as an HTML page"},
    {"-o", "FILE", OPTIONS_COMPARE, parse_path, AT(output),
     .help = "write there; .html and .json choose the format"},

    {"-o", "FILE", OPTIONS_REPORT, parse_path, AT(output),
     .help = "the file to write, or - for stdout"},
    {"--text", NULL, OPTIONS_REPORT, parse_flag, AT(text), .help = "write plain text, not a page"},
    {"--no-hangs", NULL, OPTIONS_REPORT, parse_flag, AT(no_hangs), .help = "do not run the hangs again"},
    {"--changed", "FILE", OPTIONS_REPORT, parse_path, AT(changes),
     .help = "show how much of this changed code is reached"},
    {"--drcov", "FILE", OPTIONS_REPORT, parse_path, AT(drcov),
     .help = "also write the coverage for Lighthouse or Ghidra"},
    {"-V", "SECONDS", OPTIONS_REPORT, parse_number, AT(seconds),
     "run the inputs for at most this long (default: 60)", 1, INT32_MAX},

    {"--fields", NULL, OPTIONS_FIELDS, parse_flag, AT(fields),
     .help = "print lengths, offsets and other fields instead"},
    {"--json", NULL, OPTIONS_JSON, parse_flag, AT(json), .help = "print the results as JSON"},
    {"--prometheus", NULL, OPTIONS_METRICS, parse_flag, AT(prometheus),
     .help = "print them in Prometheus's text format"},

    {"--sarif", NULL, OPTIONS_TRIAGE, parse_flag, AT(sarif),
     .help = "print the results as SARIF 2.1.0"},
    {"-o", "DIR", OPTIONS_TRIAGE, parse_path, AT(output),
     .help = "keep inputs and core files there (default: DIR/triage)"},
    {"--no-minimise", NULL, OPTIONS_TRIAGE, parse_flag, AT(no_minimise),
     .help = "minimise nothing, and write no file"},
    {"--baseline", "FILE", OPTIONS_TRIAGE, parse_path, AT(baseline), .help = "compare with an earlier --json; exit 3 if a bug is new"},
    {"--no-hangs", NULL, OPTIONS_TRIAGE, parse_flag, AT(no_hangs), .help = "leave hangs out"},

    {"-o", "FILE", OPTIONS_TMIN, parse_path, AT(output), .help = "the new file to write"},
    {"-H", NULL, OPTIONS_TMIN, parse_flag, AT(keep_hang),
     .help = "keep the hang, and fail if there is none"},
    {"--edges-only", NULL, OPTIONS_TMIN, parse_flag, AT(edges_only), .help = "ignore hit counts"},

    {"-o", "DIR", OPTIONS_CMIN, parse_path, AT(output), .help = "a new or empty folder to fill"},
    {"-C", NULL, OPTIONS_CMIN, parse_flag, AT(only_crashes),
     .help = "take only files that crash the target"},
    {"-A", NULL, OPTIONS_CMIN, parse_flag, AT(any_outcome),
     .help = "also take files that crash or hang it"},
    {"--edges-only", NULL, OPTIONS_CMIN, parse_flag, AT(edges_only), .help = "ignore hit counts"},

    {"--all", NULL, OPTIONS_CANDIDATES, parse_flag, AT(all_candidates),
     .help = "try and list every one, not just the best ten"},

    {"--self-test", NULL, OPTIONS_DOCTOR, parse_flag, AT(self_test),
     .help = "compare Intel PT with the translator"},

    {"--help", NULL, OPTIONS_GENERAL, parse_flag, AT(help), .help = "show this page"},
    {"-h", NULL, OPTIONS_GENERAL, parse_flag, AT(help), .help = "the same as --help"},
    {"--version", NULL, OPTIONS_GENERAL, parse_flag, AT(version), .help = "show the version"},
    {"--generate", "man|bash", OPTIONS_GENERAL, parse_position, AT(generate),
     .help = "print the man page, or the completion for bash"},
};
// clang-format on

static const struct {
    enum option_group group;
    const char *title;
} headings[] = {
    {OPTIONS_INPUT, "Input"},
    {OPTIONS_RUN, "The run"},
    {OPTIONS_CAMPAIGN, "Campaign"},
    {OPTIONS_PARALLEL, "More cores and other fuzzers"},
    {OPTIONS_CLUSTER, "With other machines"},
    {OPTIONS_COMPARE, "Comparison"},
    {OPTIONS_HEAP, "Silent heap bugs"},
    {OPTIONS_REPORT, "Report"},
    {OPTIONS_FIELDS, "Results"},
    {OPTIONS_JSON, "Results"},
    {OPTIONS_METRICS, "Monitoring"},
    {OPTIONS_TRIAGE, "Triage"},
    {OPTIONS_TMIN, "Minimising"},
    {OPTIONS_CMIN, "Minimising"},
    {OPTIONS_CANDIDATES, "Candidates"},
    {OPTIONS_DOCTOR, "Checks"},
    {OPTIONS_RECORDING, "Output"},
    {OPTIONS_TRACE_FILE, "Other tools' traces"},
    {OPTIONS_STRATEGY, "Strategy"},
    {OPTIONS_ANALYSIS, "Byte analysis"},
    {OPTIONS_TARGET, "Target"},
    {OPTIONS_SCHEDULE, "Target"},
    {OPTIONS_TRACING, "Tracing"},
    {OPTIONS_DECODING, "Intel PT"},
    {OPTIONS_GENERAL, "General"},
};

size_t option_count(void)
{
    return COUNT_OF(rows);
}

const struct option_row *option_find(const char *word, unsigned groups, const char **attached)
{
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    *attached = word[length] ? word + length + is_long : NULL;
    const struct option_row *found = NULL;
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (strlen(row->name) == length && strncmp(row->name, word, length) == 0 &&
            (!found || (row->group & groups && !(found->group & groups))))
            found = row;
    return found;
}

static struct option_help *list(unsigned groups, bool with_namesakes)
{
    struct option_help *items = allocate(COUNT_OF(rows) + 1, sizeof *items), *end = items;
    for (size_t h = 0; h < COUNT_OF(headings); h++) {
        if (!(headings[h].group & (groups | OPTIONS_GENERAL)))
            continue;
        for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
            const char *attached;
            if (row->group == headings[h].group &&
                (with_namesakes || option_find(row->name, groups, &attached) == row))
                *end++ = (struct option_help){headings[h].title, row->name, row->value, row->help,
                                              (size_t)(row - rows)};
        }
    }
    return items;
}

struct option_help *options_list(unsigned groups)
{
    return list(groups, false);
}

struct option_help *options_list_all(void)
{
    return list(~0U, true);
}
