// A campaign's status for programs. One table names each figure in both formats.
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "archive/omissions_json.h"
#include "base/json_text.h"
#include "report/status.h"

enum {
    JSON_VERSION = 1
};

struct metric {
    const char *key;  // in JSON: that of fuzzer_stats, where it has one
    const char *name; // for Prometheus, where a counter's ends in _total
    const char *help;
    uint64_t value;
};

enum {
    METRIC_COUNT = 23
};

struct metrics {
    struct metric items[METRIC_COUNT];
};

static struct metrics measure(const struct status_row *row)
{
    const struct stats_file *file = &row->recorded;
    const struct fuzzer_stats *stats = &file->stats;
    return (struct metrics){{
        {"running", "running", "1 while the instance runs.", row->running},
        {"run_time", "run_seconds_total", "Time spent fuzzing.", stats->elapsed_ms / 1000},
        {"execs_done", "executions_total", "Runs of the target.", stats->execs},
        {"execs_per_sec", "executions_per_second", "Over the last minute.", file->recent_rate},
        {"cycles_done", "cycles_total", "Passes through the queue.", stats->cycles},
        {"edges_found", "edges", "Edges covered.", stats->edges_found},
        {"var_byte_count", "variable_edges", "Edges that differ between runs of one input.",
         stats->edges_variable},
        {"corpus_count", "corpus_entries", "Files in queue/.", stats->corpus_count},
        {"corpus_found", "corpus_found", "Entries that it found itself.", stats->corpus_found},
        {"pending_total", "corpus_pending", "Entries not yet fuzzed.", stats->pending_total},
        {"saved_crashes", "crashes", "Files in crashes/.", stats->crashes},
        {"distinct_bugs", "bugs", "Causes among the crashes that truzz-pt has saved.", stats->bugs},
        {"saved_unconfirmed", "unconfirmed_crashes", "Files in unconfirmed/.",
         stats->unconfirmed_crashes},
        {"saved_hangs", "hangs", "Files in hangs/.", stats->hangs},
        {"changed_blocks", "changed_blocks", "Blocks that --changed names.", stats->changed.blocks},
        {"changed_blocks_hit", "changed_blocks_hit", "Those that have run.",
         stats->changed.blocks_reached},
        {"changed_funcs", "changed_functions", "Functions with such blocks.",
         stats->changed.functions},
        {"changed_funcs_hit", "changed_functions_hit", "Those in which one has run.",
         stats->changed.functions_reached},
        {"stalled", "stalled", "1 while no new edges are being found.", stats->is_stalled},
        {"last_update", "last_update_timestamp_seconds", "When it last recorded its figures.",
         file->last_update},
        {"last_find", "last_find_timestamp_seconds", "0 for never.", file->last_find},
        {"last_crash", "last_crash_timestamp_seconds", "0 for never.", file->last_crash},
        {"last_hang", "last_hang_timestamp_seconds", "0 for never.", file->last_hang},
    }};
}

static json_t *row_as_json(const struct status_row *row)
{
    json_t *object = json_object();
    if (row->name)
        json_object_set_new(object, "name", json_string(row->name));
    struct metrics metrics = measure(row);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        json_object_set_new(object, metrics.items[i].key,
                            json_integer((json_int_t)metrics.items[i].value));
    json_object_set_new(object, "stall",
                        json_text(row->recorded.stats.is_stalled ? row->stall : NULL));
    return object;
}

void status_print_json(const struct status *status, FILE *out)
{
    json_t *instances = json_array();
    for (size_t i = 0; i < status->count; i++)
        json_array_append_new(instances, row_as_json(&status->rows[i]));
    json_t *root = json_pack("{s:i, s:s?, s:o, s:o, s:o}", "version", JSON_VERSION, "target",
                             status->target, "total", row_as_json(&status->total), "instances",
                             instances, "not_examined", omissions_as_json(&status->omissions));
    json_print(out, root, 0);
}

// The name is printable, so it holds no newline.
static void put_label(const char *name, FILE *out)
{
    for (; *name; name++) {
        if (*name == '\\' || *name == '"')
            fputc('\\', out);
        fputc(*name, out);
    }
}

// Prometheus has its own use for the label `instance`.
void status_print_prometheus(const struct status *status, FILE *out)
{
    for (size_t m = 0; m < METRIC_COUNT; m++) {
        struct metric metric = measure(&status->total).items[m];
        fprintf(out, "# HELP truzz_%s %s\n# TYPE truzz_%s %s\n", metric.name, metric.help,
                metric.name, strstr(metric.name, "_total") ? "counter" : "gauge");
        for (size_t i = 0; i < status->count; i++) {
            fprintf(out, "truzz_%s{fuzzer=\"", metric.name);
            put_label(status->rows[i].name, out);
            fprintf(out, "\"} %" PRIu64 "\n", measure(&status->rows[i]).items[m].value);
        }
    }
    fprintf(out,
            "# HELP truzz_not_examined Files and folders that could not be read.\n"
            "# TYPE truzz_not_examined gauge\ntruzz_not_examined %zu\n",
            status->omissions.count);
}
