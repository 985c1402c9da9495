#include "cli/variable_notes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/secret.h"
#include "base/variables.h"

enum handling {
    HANDLING_OBEYED,
    HANDLING_NEEDLESS,
    HANDLING_RUN_TIME,
    HANDLING_COMPILER,
    HANDLING_IGNORED,
    HANDLING_WITHHELD,
    HANDLINGS
};

// The first row that matches a name decides. AFL_IGNORE_UNKNOWN_ENVS is obeyed in that no variable
// holds up a start. It silences no note, since most are about names that AFL++ knows.
static const struct {
    const char *patterns, *heading, *remedy;
} handlings[HANDLINGS] = {
    [HANDLING_OBEYED] = {.patterns =
                             "AFL_BENCH_UNTIL_CRASH AFL_CRASH_EXITCODE AFL_DEBUG_CHILD "
                             "AFL_FORKSRV_INIT_TMOUT AFL_NO_AFFINITY AFL_NO_AUTODICT AFL_NO_UI "
                             "AFL_PRELOAD AFL_SKIP_BIN_CHECK AFL_TARGET_ENV "
                             "AFL_CUSTOM_MUTATOR_LIBRARY AFL_CUSTOM_MUTATOR_ONLY "
                             "AFL_IGNORE_UNKNOWN_ENVS"},
    [HANDLING_NEEDLESS] = {"AFL_AUTORESUME AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES AFL_INST_LIBS "
                           "AFL_MAP_SIZE AFL_SKIP_CPUFREQ AFL_TRY_AFFINITY",
                           "ignored, and not needed here", ""},
    [HANDLING_RUN_TIME] =
        {"AFL_ALIGNED_ALLOC AFL_DEBUG AFL_DISABLE_LLVM_INSTRUMENTATION AFL_DRIVER_* "
         "AFL_DUMP_MAP_SIZE AFL_EARLY_FORKSERVER AFL_IGNORE_PROBLEMS* "
         "AFL_INST_RATIO AFL_LD_HARD_FAIL AFL_LD_LIMIT_MB AFL_LD_NO_CALLOC_OVER "
         "AFL_LD_VERBOSE AFL_NO_SNAPSHOT AFL_OLD_FORKSERVER AFL_QUIET "
         "AFL_RANDOM_ALLOC_CANARY AFL_TOKEN_FILE",
         "ignored by truzz-pt, but passed on for AFL's run-time in the target", ""},
    [HANDLING_COMPILER] = {"AFL_AS AFL_AS_* AFL_CC AFL_CC_* AFL_CXX AFL_DONT_OPTIMIZE AFL_GCC_* "
                           "AFL_HARDEN AFL_KEEP_ASSEMBLY AFL_LLVM_* AFL_CMPLOG AFL_NGRAM_SIZE "
                           "AFL_NOOPT AFL_NO_BUILTIN AFL_PATH AFL_REAL_LD AFL_USE_[ALMT]SAN "
                           "AFL_USE_CFISAN AFL_USE_UBSAN",
                           "ignored here, since only afl-cc reads them as it builds a target", ""},
    [HANDLING_IGNORED] = {"AFL_*", "ignored, since truzz-pt has no such setting",
                          "; `truzz-pt --help` lists its options"},
    [HANDLING_WITHHELD] = {"", "withheld from the target as secrets",
                           "; AFL_TARGET_ENV=\"NAME='$NAME'\" gives it one"},
};

static enum handling handling_of(const char *assignment, const struct variables *given)
{
    if (variable_is_secret(assignment))
        return variable_value(given->items, assignment) ? HANDLING_OBEYED : HANDLING_WITHHELD;
    for (enum handling handling = 0; handling < HANDLING_WITHHELD; handling++)
        if (variable_matches(assignment, handlings[handling].patterns))
            return handling;
    return HANDLING_OBEYED;
}

bool variable_is_for_afl_run_time(const char *name)
{
    return variable_matches(name, handlings[HANDLING_RUN_TIME].patterns);
}

static void log_handling(const struct log *log, enum handling handling,
                         const struct variables *given)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    for (char **variable = environ; variable && *variable; variable++)
        if (handling_of(*variable, given) == handling)
            fprintf(out, ", %.*s", variable_name_length(*variable), *variable);
    char *names = draft_finish(&draft);
    if (*names)
        log_note(log, "%s:%s%s", handlings[handling].heading, names + 1,
                 handlings[handling].remedy);
    free(names);
}

void variable_notes_log(const struct log *log)
{
    struct variables given = {0};
    struct error ignored; // the start of the target reports it
    variables_put_afl(&given, NULL, getenv("AFL_TARGET_ENV"), &ignored);
    for (enum handling handling = HANDLING_OBEYED + 1; handling < HANDLINGS; handling++)
        log_handling(log, handling, &given);
    variables_close(&given);
}
