#include "store/earlier_runs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/path.h"
#include "store/names.h"

// After a kill, the newest files are younger than the last record, and their names say by how much.
static void catch_up(struct earlier_runs *earlier, const struct instance *instance,
                     enum finding_kind kind, uint64_t *last_ms, uint64_t *date)
{
    struct fuzzer_stats *stats = &earlier->recorded.stats;
    const struct listing *listing = &earlier->saved[kind];
    const char *newest = NULL;
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = listing->files[i].name;
        stats->execs = MAX(stats->execs, name_count(name, "execs"));
        *last_ms = MAX(*last_ms, name_count(name, "time"));
        if (kind != FINDING_QUEUE || !name_field(name, "orig"))
            newest = name;
    }
    if (!newest) {
        *date = 0;
        return;
    }
    if (!*date || *last_ms > stats->elapsed_ms) {
        char *path = format_string("%s/%s", finding_folder(kind), newest);
        struct stat status;
        if (fstatat(instance->fd, path, &status, 0) == 0)
            *date = (uint64_t)status.st_mtime;
        free(path);
    }
    *last_ms = MAX(*last_ms, 1);
}

bool earlier_runs_open(struct earlier_runs *earlier, const struct instance *instance,
                       struct error *error)
{
    *earlier = (struct earlier_runs){0};
    for (unsigned kind = 0; kind < FINDING_KINDS; kind++) {
        char *path = format_string("%s/%s", instance->path, finding_folder(kind));
        bool ok = listing_open(&earlier->saved[kind], path, error);
        free(path);
        if (!ok)
            return false;
    }

    struct stats_file *recorded = &earlier->recorded;
    struct fuzzer_stats *stats = &recorded->stats;
    stats_file_read(recorded, instance->path);
    catch_up(earlier, instance, FINDING_QUEUE, &stats->last_find_ms, &recorded->last_find);
    catch_up(earlier, instance, FINDING_CRASH, &stats->last_crash_ms, &recorded->last_crash);
    catch_up(earlier, instance, FINDING_HANG, &stats->last_hang_ms, &recorded->last_hang);
    stats->elapsed_ms = MAX(MAX(stats->elapsed_ms, stats->last_find_ms),
                            MAX(stats->last_crash_ms, stats->last_hang_ms));
    return true;
}

void earlier_runs_close(struct earlier_runs *earlier)
{
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        listing_close(&earlier->saved[kind]);
}

static uint64_t latest(uint64_t earlier_ms, uint64_t run_ms, uint64_t offset_ms)
{
    return run_ms ? offset_ms + run_ms : earlier_ms;
}

struct fuzzer_stats earlier_runs_add(const struct earlier_runs *earlier,
                                     const struct fuzzer_stats *run)
{
    const struct fuzzer_stats *before = &earlier->recorded.stats;
    struct fuzzer_stats sum = *run;
    sum.elapsed_ms += before->elapsed_ms;
    sum.execs += before->execs;
    sum.crashing_runs += before->crashing_runs;
    sum.timed_out_runs += before->timed_out_runs;
    sum.lost_runs += before->lost_runs;
    sum.heap_checks += before->heap_checks;
    sum.heap_check_ms += before->heap_check_ms;
    sum.passed_runs += before->passed_runs;
    sum.rejected_runs += before->rejected_runs;
    sum.last_find_ms = latest(before->last_find_ms, run->last_find_ms, before->elapsed_ms);
    sum.last_crash_ms = latest(before->last_crash_ms, run->last_crash_ms, before->elapsed_ms);
    sum.last_hang_ms = latest(before->last_hang_ms, run->last_hang_ms, before->elapsed_ms);
    sum.execs_at_last_crash =
        run->last_crash_ms ? before->execs + run->execs_at_last_crash : before->execs_at_last_crash;
    return sum;
}

struct moment earlier_runs_end(const struct earlier_runs *earlier)
{
    const struct fuzzer_stats *stats = &earlier->recorded.stats;
    return (struct moment){stats->elapsed_ms, stats->execs, stats->edges_found};
}
