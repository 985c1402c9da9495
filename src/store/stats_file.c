#include "store/stats_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    MAX_FILE_BYTES = 8 << 20 // the command line is in it
};

// More than any campaign reaches, and little enough that sums of such numbers cannot wrap.
static const uint64_t max_number = 1ULL << 52;

struct key {
    const char *name;
    size_t offset, size;
};

#define KEY(name, field)                                                                           \
    {                                                                                              \
        name, offsetof(struct stats_file, field), sizeof((struct stats_file *)NULL)->field         \
    }

static const struct key keys[] = {
    KEY("start_time", start_time),
    KEY("last_update", last_update),
    KEY("last_find", last_find),
    KEY("last_crash", last_crash),
    KEY("last_hang", last_hang),
    KEY("run_time_ms", stats.elapsed_ms),
    KEY("cycles_done", stats.cycles),
    KEY("cycles_wo_finds", stats.cycles_without_finds),
    KEY("execs_done", stats.execs),
    KEY("corpus_count", stats.corpus_count),
    KEY("corpus_favored", stats.corpus_favoured),
    KEY("corpus_found", stats.corpus_found),
    KEY("corpus_imported", stats.corpus_imported),
    KEY("max_depth", stats.max_depth),
    KEY("pending_favs", stats.pending_favoured),
    KEY("pending_total", stats.pending_total),
    KEY("saved_crashes", stats.crashes),
    KEY("saved_hangs", stats.hangs),
    KEY("saved_unconfirmed", stats.unconfirmed_crashes),
    KEY("exec_timeout", stats.timeout_ms),
    KEY("slowest_exec_ms", stats.slowest_run_ms),
    KEY("edges_found", stats.edges_found),
    KEY("var_byte_count", stats.edges_variable),
    KEY("total_crashes", stats.crashing_runs),
    KEY("total_tmouts", stats.timed_out_runs),
    KEY("distinct_bugs", stats.bugs),
    KEY("saved_heap_faults", stats.heap_faults),
    KEY("heap_checks", stats.heap_checks),
    KEY("heap_check_ms", stats.heap_check_ms),
    KEY("heap_unchecked", stats.heap_unchecked),
    KEY("total_lost", stats.lost_runs),
    KEY("total_passed", stats.passed_runs),
    KEY("total_rejected", stats.rejected_runs),
    KEY("changed_blocks", stats.changed.blocks),
    KEY("changed_blocks_hit", stats.changed.blocks_reached),
    KEY("changed_funcs", stats.changed.functions),
    KEY("changed_funcs_hit", stats.changed.functions_reached),
};

// The whole part of the value on the line that starts with `key`.
static uint64_t find_number(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) != 0)
            continue;
        const char *value = line + length + strspn(line + length, " ");
        if (*value != ':')
            continue;
        value += 1 + strspn(value + 1, " ");
        uint64_t number = isdigit((unsigned char)*value) ? strtoull(value, NULL, 10) : 0;
        return number < max_number ? number : 0;
    }
    return 0;
}

void stats_file_parse(struct stats_file *file, const char *text)
{
    *file = (struct stats_file){0};
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        uint64_t number = find_number(text, key->name);
        if (key->size == sizeof number || number <= UINT32_MAX)
            memcpy((char *)file + key->offset, &number, key->size); // x86 is little-endian
    }
    file->recent_rate = find_number(text, "execs_ps_last_min");

    struct fuzzer_stats *stats = &file->stats;
    if (stats->elapsed_ms == 0)
        stats->elapsed_ms = find_number(text, "run_time") * 1000;
    stats->is_stalled = find_number(text, "stalled");
    uint64_t since_crash = find_number(text, "execs_since_crash");
    stats->execs_at_last_crash = since_crash < stats->execs ? stats->execs - since_crash : 0;
}

bool stats_file_read(struct stats_file *file, const char *path)
{
    char *name = format_string("%s/fuzzer_stats", path);
    uint8_t *text;
    size_t size;
    struct error ignored;
    bool found = file_read(name, MAX_FILE_BYTES, &text, &size, &ignored);
    stats_file_parse(file, found ? (const char *)text : "");
    free(text);
    free(name);
    return found;
}
