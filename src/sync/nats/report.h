// A worker's statistics on their way through the cluster: its fuzzer_stats, less the command line,
// with its build and whether it still runs.
#pragma once

#include "store/stats_file.h"
#include "sync/nats/access.h"
#include "sync/nats/protocol.h"

struct worker_report {
    char worker[MAX_WORKER_NAME + 1];
    struct stats_file recorded;
    struct build build;
    bool running;
};

// The caller frees the message.
char *report_compose(const char *fuzzer_stats, const struct build *build, bool running);
// Fills in all but `worker`.
bool report_parse(struct worker_report *report, const char *text);

// The topic of the instance at `path`: HOST-INSTANCE-HASH, the same in every run.
struct topic report_topic(const char *path);

struct worker_list {
    struct worker_report *reports; // by name
    size_t count;
    struct build build; // the campaign's; its name is empty if the server has none
};

// The last report of every worker. One that has gone silent does not count as running.
bool worker_list_open(struct worker_list *worker_list, const struct cluster_access *access,
                      struct error *error);
void worker_list_close(struct worker_list *worker_list);
