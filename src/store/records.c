#include "store/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/redact.h"
#include "base/secret.h"
#include "base/shell.h"
#include "base/text.h"
#include "store/names.h"
#include "store/run_line.h"
#include "store/target_variables.h"
#include "target/target.h"

enum {
    // We have no map to fill, but AFL's tools want a percentage: this is their default map's size.
    NOMINAL_MAP_EDGES = 65536,
    MINUTE_MS = 60000,
};

static void put_line(FILE *out, const char *text)
{
    char *printable = text_printable(text);
    fprintf(out, "%s\n", printable);
    free(printable);
}

void record_cmdline(FILE *out, const struct campaign_facts *facts)
{
    for (char *const *word = facts->command; *word; word++)
        put_line(out, *word);
}

void record_function(FILE *out, const struct campaign_facts *facts)
{
    if (facts->function)
        put_line(out, facts->function);
}

void record_setup(FILE *out, const struct campaign_facts *facts)
{
    fputs("# environment variables:\n", out);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "AFL_", 4) == 0 && !variable_is_secret(*variable))
            put_line(out, *variable);
    fputs("# command line:\n", out);
    for (char *const *word = facts->invocation; *word; word++) {
        shell_quote(out, *word);
        fputc(word[1] ? ' ' : '\n', out);
    }
}

void record_directory(FILE *out, const struct campaign_facts *facts)
{
    (void)facts;
    char *directory = get_current_dir_name();
    if (directory)
        fprintf(out, "%s\n", directory);
    free(directory);
}

void record_environment(FILE *out, const struct campaign_facts *facts)
{
    struct variables variables = {0};
    target_variables_choose(&variables, facts->target);
    target_variables_write(out, &variables);
    variables_close(&variables);
}

// PATH has done its work once the program is found.
static void gather_variables(struct variables *variables, const struct campaign_facts *facts)
{
    struct variables chosen = {0};
    struct error ignored; // the target has started with them
    target_variables_choose(&chosen, facts->target);
    for (size_t i = 0; i < chosen.count; i++)
        if (!variable_matches(chosen.items[i], "PATH"))
            variables_put(variables, chosen.items[i]);
    variables_put_afl(variables, getenv("AFL_PRELOAD"), getenv("AFL_TARGET_ENV"), &ignored);
    variables_close(&chosen);
}

static void put_run_line(FILE *out, const struct campaign_facts *facts, const char *directory)
{
    size_t count = 0;
    while (facts->command[count])
        count++;
    char **command = duplicate(facts->command, (count + 1) * sizeof *command);
    struct target_config plain = {0};
    const struct target_config *config = facts->target ? facts->target->config : &plain;
    char *found = strchr(*command, '/') || config->sysroot
                      ? NULL
                      : file_find_program(*command, getenv("PATH"), directory);
    if (found)
        *command = found;

    struct variables variables = {0};
    gather_variables(&variables, facts);
    struct run_line line = {config, command, variables.items, .input = "FILE"};
    run_line_put_ours(out, &line, "truzz-pt", false);
    variables_close(&variables);
    free(found);
    free(command);
}

void record_crash_readme(FILE *out, const struct campaign_facts *facts)
{
    char *invocation = redact_line(facts->invocation, NULL), *directory = get_current_dir_name();
    char *move = shell_line((char *[]){"cd", directory ? directory : ".", NULL});
    fprintf(out,
            "Each id:* file here also crashed the target when it ran natively, without tracing.\n"
            "Those with heap: in their names are different: they misuse the heap, which may go\n"
            "unnoticed natively. For these, put --heap-check all after `run` below.\n"
            "Those with oom in their names were stopped at the memory limit.\n"
            "They were found by:\n\n    %s\n\n"
            "To see one again, with its whole path for FILE:\n\n    %s\n    ",
            invocation, move);
    put_run_line(out, facts, directory ? directory : ".");
    fputs("\n\n`truzz-pt triage` on the campaign's folder groups them by cause.\n", out);
    free(move);
    free(directory);
    free(invocation);
}

double stability(const struct fuzzer_stats *stats)
{
    if (stats->edges_variable >= stats->edges_found)
        return stats->edges_variable ? 0 : 100;
    return 100 - 100.0 * stats->edges_variable / stats->edges_found;
}

static double map_share(const struct fuzzer_stats *stats)
{
    return stats->edges_found < NOMINAL_MAP_EDGES ? 100.0 * stats->edges_found / NOMINAL_MAP_EDGES
                                                  : 100;
}

static void put_count(FILE *out, const char *key, uint64_t value)
{
    fprintf(out, "%-18s: %" PRIu64 "\n", key, value);
}

static void put_real(FILE *out, const char *key, double value, const char *unit)
{
    fprintf(out, "%-18s: %.2f%s\n", key, value, unit);
}

// afl-whatsup turns the line into a shell assignment and runs it, and afl-plot puts it in a page.
static void put_word(FILE *out, const char *key, const char *value)
{
    char *plain = plain_name(value);
    fprintf(out, "%-18s: %s\n", key, plain);
    free(plain);
}

// The campaign's clock stands still between runs, so what happened in an earlier one keeps its
// date.
static void put_date(FILE *out, const char *key, const struct campaign_facts *facts, uint64_t ms,
                     uint64_t earlier_runs_date)
{
    uint64_t earlier_ms = facts->earlier->stats.elapsed_ms;
    put_count(out, key,
              ms > earlier_ms ? (uint64_t)facts->start_time + (ms - earlier_ms) / 1000
                              : earlier_runs_date);
}

static void put_progress(FILE *out, const struct fuzzer_stats *stats, const struct history *history)
{
    put_count(out, "cycles_done", stats->cycles);
    put_count(out, "cycles_wo_finds", stats->cycles_without_finds);
    put_count(out, "execs_done", stats->execs);
    put_real(out, "execs_per_sec", rate_between((struct moment){0}, history->now), "");
    put_real(out, "execs_ps_last_min", history_rate(history, MINUTE_MS), "");
    put_count(out, "corpus_count", stats->corpus_count);
    put_count(out, "corpus_favored", stats->corpus_favoured);
    put_count(out, "corpus_found", stats->corpus_found);
    put_count(out, "corpus_imported", stats->corpus_imported);
    put_count(out, "corpus_variable", stats->corpus_variable);
    put_count(out, "max_depth", stats->max_depth);
    put_count(out, "cur_item", stats->current_entry == NO_ENTRY ? 0 : stats->current_entry);
    put_count(out, "pending_favs", stats->pending_favoured);
    put_count(out, "pending_total", stats->pending_total);
    put_real(out, "stability", stability(stats), "%");
    put_real(out, "bitmap_cvg", map_share(stats), "%");
}

// What AFL has no key for.
static void put_extras(FILE *out, const struct campaign_facts *facts,
                       const struct fuzzer_stats *stats)
{
    put_count(out, "run_time_ms", stats->elapsed_ms);
    put_count(out, "distinct_bugs", stats->bugs);
    put_count(out, "saved_heap_faults", stats->heap_faults);
    put_count(out, "heap_checks", stats->heap_checks);
    put_count(out, "heap_check_ms", stats->heap_check_ms);
    put_count(out, "heap_unchecked", stats->heap_unchecked);
    put_count(out, "saved_unconfirmed", stats->unconfirmed_crashes);
    put_count(out, "total_crashes", stats->crashing_runs);
    put_count(out, "total_tmouts", stats->timed_out_runs);
    put_count(out, "total_lost", stats->lost_runs);
    put_count(out, "total_passed", stats->passed_runs);
    put_count(out, "total_rejected", stats->rejected_runs);
    put_count(out, "corpus_analysed", stats->entries_analysed);
    put_count(out, "bytes_analysed", stats->bytes_analysed);
    put_count(out, "bytes_protected", stats->bytes_protected);
    put_count(out, "changed_blocks", stats->changed.blocks);
    put_count(out, "changed_blocks_hit", stats->changed.blocks_reached);
    put_count(out, "changed_funcs", stats->changed.functions);
    put_count(out, "changed_funcs_hit", stats->changed.functions_reached);
    put_count(out, "stalled", stats->is_stalled);
    put_count(out, "random_seed", facts->random_seed);
    put_word(out, "reset_mode", facts->reset);
}

void record_stats(FILE *out, const struct campaign_facts *facts, const struct fuzzer_stats *stats,
                  const struct history *history)
{
    const struct stats_file *earlier = facts->earlier;
    put_count(out, "start_time",
              earlier->start_time ? earlier->start_time : (uint64_t)facts->start_time);
    put_count(out, "last_update", (uint64_t)time(NULL));
    put_count(out, "run_time", stats->elapsed_ms / 1000);
    put_count(out, "fuzzer_pid", (uint64_t)getpid());
    put_progress(out, stats, history);
    put_count(out, "saved_crashes", stats->crashes);
    put_count(out, "saved_hangs", stats->hangs);
    put_date(out, "last_find", facts, stats->last_find_ms, earlier->last_find);
    put_date(out, "last_crash", facts, stats->last_crash_ms, earlier->last_crash);
    put_date(out, "last_hang", facts, stats->last_hang_ms, earlier->last_hang);
    put_count(out, "execs_since_crash", stats->execs - stats->execs_at_last_crash);
    put_count(out, "exec_timeout", stats->timeout_ms);
    put_count(out, "slowest_exec_ms", stats->slowest_run_ms);
    fprintf(out, "%-18s: %d\n", "cpu_affinity", facts->cpu);
    put_count(out, "edges_found", stats->edges_found);
    put_count(out, "var_byte_count", stats->edges_variable);
    put_extras(out, facts, stats);
    put_word(out, "afl_banner", basename(facts->command[0]));
    put_word(out, "afl_version", "truzz-pt-" TRUZZ_VERSION);
    put_word(out, "target_mode", facts->trace);

    char *invocation = redact_line(facts->invocation, NULL);
    fprintf(out, "%-18s: %s\n", "command_line", invocation);
    free(invocation);
}

void record_plot_header(FILE *out)
{
    fputs("# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, "
          "map_size, saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, "
          "edges_found\n",
          out);
}

void record_plot_row(FILE *out, const struct fuzzer_stats *stats, double execs_per_second)
{
    fprintf(out, "%" PRIu64 ", %" PRIu64 ", %u, %u, %u, %u, %.2f%%, ", stats->elapsed_ms / 1000,
            stats->cycles, stats->current_entry == NO_ENTRY ? 0 : stats->current_entry,
            stats->corpus_count, stats->pending_total, stats->pending_favoured, map_share(stats));
    fprintf(out, "%u, %u, %u, %.2f, %" PRIu64 ", %u\n", stats->crashes, stats->hangs,
            stats->max_depth, execs_per_second, stats->execs, stats->edges_found);
}
