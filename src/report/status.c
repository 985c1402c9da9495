#include "report/status.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/figures.h"
#include "base/memory.h"
#include "base/redact.h"
#include "base/text.h"
#include "fuzz/feedbacks/changes.h"
#include "report/stall.h"
#include "store/instance.h"
#include "store/records.h"
#include "store/totals.h"
#include "triage/bug_list.h"

enum {
    LABEL_WIDTH = 13,   // columns
    MIN_NAME_WIDTH = 8, // columns, for the heading
};

// Instances find the same bugs, so their counts cannot be added.
static uint32_t count_bugs(const struct archive_instance *instances, size_t count)
{
    struct causes causes = {0};
    for (size_t i = 0; i < count; i++)
        bug_list_read(&causes, instances[i].path);
    uint32_t bugs = causes.bug_count;
    causes_close(&causes);
    return bugs;
}

static struct status_row read_row(const struct archive_instance *instance)
{
    struct status_row row = {text_printable(instance->name), .stall = stall_read(instance->path),
                             .running = instance_is_busy(instance->path)};
    stats_file_read(&row.recorded, instance->path);
    row.recorded.stats.corpus_count = (uint32_t)instance->queue.count;
    row.recorded.stats.crashes = (uint32_t)instance->crashes.count;
    row.recorded.stats.unconfirmed_crashes = (uint32_t)instance->unconfirmed.count;
    row.recorded.stats.bugs = count_bugs(instance, 1);
    row.recorded.stats.hangs = (uint32_t)instance->hangs.count;
    return row;
}

void status_add(struct status *status, struct status_row row)
{
    RESERVE(status->rows, status->capacity, status->count + 1);
    if (!row.running)
        row.recorded.recent_rate = 0;
    status->rows[status->count++] = row;

    struct status_row *total = &status->total;
    struct stats_file *sum = &total->recorded;
    const struct stats_file *one = &row.recorded;
    total->stall = total->stall ? total->stall : row.stall; // which stays the row's
    total->running += row.running;
    totals_add(&sum->stats, &one->stats);
    sum->recent_rate += one->recent_rate;
    sum->last_update = MAX(sum->last_update, one->last_update);
    sum->last_find = MAX(sum->last_find, one->last_find);
    sum->last_crash = MAX(sum->last_crash, one->last_crash);
    sum->last_hang = MAX(sum->last_hang, one->last_hang);
}

static char *describe_target(const struct archive_setup *setup)
{
    struct variables given = {0};
    struct error ignored;
    variables_put_afl(&given, NULL, variable_value(setup->afl.items, "AFL_TARGET_ENV"), &ignored);
    char *line = setup->target ? redact_line(setup->target, given.items) : NULL;
    variables_close(&given);
    return line;
}

bool status_open(struct status *status, const char *path, struct error *error)
{
    struct archive archive;
    *status = (struct status){0};
    if (!archive_open(&archive, path, error))
        return false;
    bool ok = archive_check_campaign(&archive, &(struct log){0}, error);
    if (ok) {
        for (size_t i = 0; i < archive.count; i++)
            status_add(status, read_row(&archive.instances[i]));
        status->total.recorded.stats.bugs = count_bugs(archive.instances, archive.count);
        status->target = describe_target(archive.setup);
        omissions_take(&status->omissions, &archive.omissions, PART_ANY & ~PART_PLOT);
    }
    archive_close(&archive);
    return ok;
}

void status_close(struct status *status)
{
    for (size_t i = 0; i < status->count; i++) {
        free(status->rows[i].name);
        free(status->rows[i].stall);
    }
    free(status->rows);
    free(status->target);
    omissions_close(&status->omissions);
}

static void print_total(const struct status *status, uint64_t now, FILE *out)
{
    const struct stats_file *total = &status->total.recorded;
    const struct fuzzer_stats *stats = &total->stats;
    if (status->target)
        fprintf(out, "target       %s\n", status->target);
    fprintf(out, "instances    %s running, of %zu\n", figure_count(status->total.running).text,
            status->count);
    fprintf(out, "run time     %s\n", figure_duration(stats->elapsed_ms).text);
    fprintf(out, "executions   %s", figure_count(stats->execs).text);
    if (status->total.running)
        fprintf(out, ", now %s/s", figure_count(total->recent_rate).text);
    fprintf(out, "\nedges        %s, stability %.2f%%\n", figure_count(stats->edges_found).text,
            stability(stats));
    fprintf(out, "corpus       %s, last find %s\n", figure_count(stats->corpus_count).text,
            figure_age(total->last_find * 1000, now * 1000, "none").text);
    if (stats->changed.blocks)
        fprintf(out, "changed code %s\n", changes_summary(stats->changed).text);
    if (stats->is_stalled)
        fputs("stalled      no new edges are being found\n", out);
    if (stats->is_stalled && status->total.stall)
        stall_print(status->total.stall, LABEL_WIDTH, out);
    if (stats->bugs)
        fprintf(out, "bugs         %s distinct\n", figure_count(stats->bugs).text);
    fprintf(out, "crashes      %s", figure_count(stats->crashes).text);
    if (stats->crashes && total->last_crash)
        fprintf(out, ", the last %s",
                figure_age(total->last_crash * 1000, now * 1000, "none").text);
    fprintf(out, "\nhangs        %s\n", figure_count(stats->hangs).text);
    if (stats->unconfirmed_crashes)
        fprintf(out, "unconfirmed  %s\n", figure_count(stats->unconfirmed_crashes).text);
    if (status->omissions.count)
        fprintf(out, "not examined %zu of its files and folders, so these figures may be too low\n",
                status->omissions.count);
}

void status_print(const struct status *status, uint64_t now, FILE *out)
{
    print_total(status, now, out);
    int width = MIN_NAME_WIDTH;
    for (size_t i = 0; i < status->count; i++)
        width = MAX(width, (int)strlen(status->rows[i].name));

#define COLUMNS "%-*s  %-7s %15s %9s %8s %8s %7s %5s\n"
    fprintf(out, "\n" COLUMNS, width, "instance", "state", "executions", "a second", "edges",
            "corpus", "crashes", "hangs");
    for (const struct status_row *row = status->rows; row < status->rows + status->count; row++) {
        const struct fuzzer_stats *stats = &row->recorded.stats;
        fprintf(out, COLUMNS, width, row->name, row->running ? "running" : "stopped",
                figure_count(stats->execs).text, figure_count(row->recorded.recent_rate).text,
                figure_count(stats->edges_found).text, figure_count(stats->corpus_count).text,
                figure_count(stats->crashes).text, figure_count(stats->hangs).text);
    }
}
