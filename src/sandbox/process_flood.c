#include "sandbox/process_flood.h"

#include <fts.h>
#include <sys/stat.h>

#include "sandbox/process_tree.h"

// One figure of /proc, summed over processes.
struct tally {
    const char *file;
    const char *labels[3];
    uint64_t limit, sum;
};

static bool add_process(pid_t pid, void *context)
{
    struct tally *tally = context;
    tally->sum += process_figure(pid, tally->file, tally->labels);
    return tally->sum > tally->limit;
}

static bool exceeds(struct tally tally)
{
    return process_tree_visit(add_process, &tally);
}

uint64_t flood_memory_kb(void)
{
    struct tally tally = {"status", {"RssAnon:", "RssShmem:"}, UINT64_MAX, 0};
    process_tree_visit(add_process, &tally);
    return tally.sum;
}

bool flood_limits_memory(const struct sandbox *sandbox)
{
    return sandbox_has(sandbox, MEANS_PROCESS_TREE) && !sandbox->options.any_memory;
}

// The first figure is quick, but counts a page once for each process that shares it.
static bool memory_floods(void)
{
    const uint64_t limit_kb = (uint64_t)MEMORY_LIMIT_MB << 10;
    return flood_memory_kb() > limit_kb &&
           exceeds((struct tally){"smaps_rollup", {"Pss:"}, limit_kb, 0});
}

static bool files_flood(char *directory)
{
    FTS *walk = fts_open((char *[]){directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return false;
    uint64_t files = 0, bytes = 0;
    bool floods = false;
    for (const FTSENT *entry; !floods && (entry = fts_read(walk));) {
        files += entry->fts_info != FTS_DP;
        if (entry->fts_info == FTS_F)
            bytes += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE;
        floods = files > SCRATCH_FILE_LIMIT || bytes > (uint64_t)SCRATCH_LIMIT_MB << 20;
    }
    fts_close(walk);
    return floods;
}

enum flood flood_check(const struct sandbox *sandbox)
{
    if (sandbox_has(sandbox, MEANS_PROCESS_TREE) &&
        exceeds((struct tally){"status", {"Threads:"}, TASK_LIMIT, 0}))
        return FLOOD_TASKS;
    if (flood_limits_memory(sandbox) && memory_floods())
        return FLOOD_MEMORY;
    // In the namespaces, the directory is a file system of just that size.
    bool unbounded = !sandbox->options.off && !sandbox_has(sandbox, MEANS_NAMESPACES);
    return unbounded && files_flood(sandbox->places[0]) ? FLOOD_FILES : FLOOD_NONE;
}

const char *flood_message(enum flood flood)
{
    _Static_assert(TASK_LIMIT == 1024 && MEMORY_LIMIT_MB == 2048 && SCRATCH_LIMIT_MB == 512 &&
                       SCRATCH_FILE_LIMIT == 16384,
                   "as in the messages");
    switch (flood) {
    case FLOOD_TASKS:
        return "the target was stopped at over 1024 processes and threads; --no-sandbox allows "
               "more";
    case FLOOD_MEMORY:
        return "the target was stopped at over 2048 MB of memory; `-m none` allows more";
    case FLOOD_FILES:
        return "the target was stopped at over 512 MB or 16384 files in its scratch directory; "
               "--no-sandbox allows more";
    default:
        return NULL;
    }
}
