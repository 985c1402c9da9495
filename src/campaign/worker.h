// One worker of -j, as its launcher sees it: an instance with a strategy of its own, in a child
// process that can be started again.
#pragma once

#include <sys/types.h>

#include "campaign/worker_pipe.h"
#include "store/history.h"

struct worker {
    struct campaign_config config; // the user's, for this instance
    char *path, *first_queue;
    struct worker_row *row;
    char *label; // the latest that it has given; or NULL

    pid_t pid;                        // 0 while there is no process
    int socket;                       // -1 likewise
    bool has_begun;                   // in this process
    uint64_t execs_at_begin;          // in the first figures since; 0 until then
    struct moment sampled;            // for the rate
    bool is_done;                     // and is not to be started again
    unsigned false_starts;            // deaths in a row before it had begun
    uint64_t started_us, start_at_us; // the last time, and the earliest for the next
};

// The first worker fuzzes as a campaign without -j would. The others differ from it in their random
// seed, and in whatever the user has left open.
struct fuzzer_options worker_strategy(const struct campaign_config *config, unsigned index);

// `config` names the output folder. What it points to must outlive the worker, as must `row`.
void worker_open(struct worker *worker, const struct campaign_config *config, unsigned index,
                 unsigned count, struct worker_row *row);
void worker_close(struct worker *worker);

// The process gets what is left of the worker's time and executions. It is killed if we die.
bool worker_start(struct worker *worker, struct error *error);
void worker_stop(const struct worker *worker);

// Takes the next message, and keeps its figures and its label. False once the process has ended,
// and `*status` then says how.
bool worker_listen(struct worker *worker, struct message *message, int *status);
