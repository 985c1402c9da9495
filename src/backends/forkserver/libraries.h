// Follows what the target loads, and has libraries that it loads late loaded before the snapshot.
#pragma once

#include "backends/forkserver/channel.h"
#include "base/log.h"
#include "harness/harness.h"
#include "translate/space.h"

// A zeroed struct with the fields up to `log` set is ready for use.
struct libraries {
    struct module_list *modules;
    const struct scratch *scratch; // its files come and go, and are never modules
    const struct harness *harness; // or NULL
    bool load_once; // a library that a run loads is loaded ahead of the snapshot from then on
    bool native;    // the kernel places the libraries, and may do so differently at each start
    const struct log *log; // or NULL for a second copy of the target, which has no news

    struct space space;
    unsigned execs;      // that the running server's process has made
    unsigned late_execs; // how many come before the program that loads the late libraries
    const struct module **late;
    size_t late_count, late_capacity;
    size_t preloaded;     // how many of `late` the running server has loaded
    size_t late_loads;    // by runs since then
    bool has_traced_news; // among those
    bool has_warned;
};

// How far the target has got.
enum phase {
    PHASE_LOADING,    // before its entry point
    PHASE_PRELOADING, // at its entry point, loading the late libraries for us
    PHASE_STARTING,   // before the snapshot
    PHASE_RUNNING,
};

void libraries_close(struct libraries *libraries);

// Answers CALL_PLACE.
uint64_t libraries_place(struct libraries *libraries, const struct call *call, enum phase phase);
// Answers CALL_EXEC.
bool libraries_can_execute(const struct libraries *libraries, const char *path);
// Answers CALL_MAPPED.
uint64_t libraries_mapped(struct libraries *libraries, const struct call *call, enum phase phase);
// Tells the user, once, that `what` gives no edges because it is in no module.
void libraries_warn_untraced(struct libraries *libraries, const char *what);
// The address of a function that the running program's libraries export, or 0 (always, if it is
// static).
uint64_t libraries_function(const struct libraries *libraries, const char *name);
// Answers CALL_ENTRY_POINT, and writes the library's path to `path`.
uint64_t libraries_next_preload(struct libraries *libraries, uint64_t index, char *path);

// Whether a new server would load libraries that this one's workers each load for themselves.
bool libraries_want_restart(const struct libraries *libraries);
