// A target running under the runtime. The engine starts it and answers its routine calls: for
// translations, about libraries, and at the entry point. What is left are the events below.
#pragma once

#include <signal.h>

#include "backends/forkserver/channel.h"
#include "backends/forkserver/libraries.h"
#include "base/log.h"
#include "instrument/client.h"

enum event {
    EVENT_QUIET,        // nothing happened in the time given
    EVENT_PROGRESS,     // a routine call was answered
    EVENT_ENTERED,      // likewise, and the target has passed its entry point
    EVENT_READY,        // the snapshot is taken
    EVENT_WANTS_INPUT,  // the worker waits for the input to be put on disk
    EVENT_WANTS_SOCKET, // the worker waits for its session to go on over a real socket
    EVENT_SESSION_OVER, // and has come to rest after that; its user finds this out
    EVENT_IDLE,         // the worker waits for its results to be collected
    EVENT_WORKER_ENDED, // `status` says how
    EVENT_SERVER_ENDED, // likewise
    EVENT_TROUBLE,      // this run cannot be followed; `trouble` says why
    EVENT_CACHE_STALE,  // the cache must be emptied, which takes a new server
};

struct engine {
    struct channel channel;
    struct libraries libraries;
    struct translator translator;
    struct clients clients;
    const struct request *request; // of the batch in progress
    const struct log *log;
    const volatile sig_atomic_t *stop; // if set and non-zero, engine_start waits no longer
    enum phase phase;
    bool cache_stale;
    unsigned overflows;    // of the cache; its user resets this when a run has ended
    bool ran_untranslated; // the user has been told of an exec that we do not follow
    bool is_ending_worker; // so its orphans are not waited for; its user sets this
    bool keeps_orphans;    // even at rest; likewise
    bool has_busy_orphans; // when the server last asked; its user resets this
    int status;
    struct error trouble;
    uint64_t load_us; // that the last start took to reach the entry point
    uint64_t waited;  // microseconds that the target has run; its user resets this
};

// `clients` has a CLIENT_BIT for each. Without any, the target runs untranslated.
bool engine_open(struct engine *engine, struct executor *executor,
                 const struct executor_setup *setup, unsigned clients, struct error *error);
void engine_close(struct engine *engine);

// Starts the target anew and runs it to its entry point. Translations are kept unless stale.
bool engine_start(struct engine *engine, struct error *error);

// Waits at most `micros` for something to happen.
enum event engine_step(struct engine *engine, uint32_t micros);

// Whether any process below the server has work to do.
bool engine_is_busy(const struct engine *engine, pid_t server);

// Says why a target that had this event before its snapshot cannot be run. Gives false.
bool engine_explain(const struct engine *engine, enum event event, struct error *error);
