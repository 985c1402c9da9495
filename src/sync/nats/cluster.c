#include "sync/nats/cluster.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sync/nats/nats_process.h"

enum {
    GREETING_MICROS = 3000 * 1000, // that a start waits to hear whether the server refuses us
    FAREWELL_MICROS = 5000 * 1000, // that the end waits for the last findings to be published
    RESTART_MICROS = 2000 * 1000,  // before a NATS process that died is replaced
    TURN_MICROS = 100 * 1000,      // of imports, after which fuzzing gets at least as long
};

struct cluster {
    struct peer peer;
    struct nats_config nats_config;
    const struct log *log;
    pid_t nats_process; // 0 if there is none
    int socket;
    uint64_t restart_us;
    uint32_t taken;                 // parcels, of those in the mailbox
    uint64_t turn_us, next_turn_us; // when this turn of imports began, or 0; when the next may
};

static bool hire(struct cluster *cluster)
{
    int pair[2];
    cluster->restart_us = clock_micros() + RESTART_MICROS;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    pid_t nats_process = fork();
    if (nats_process == 0)
        nats_process_run(&cluster->nats_config, pair[1]);
    close(pair[1]);
    if (nats_process < 0) {
        close(pair[0]);
        return false;
    }
    cluster->nats_process = nats_process;
    cluster->socket = pair[0];
    return true;
}

static void fire(struct cluster *cluster)
{
    if (!cluster->nats_process)
        return;
    kill(cluster->nats_process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(cluster->nats_process, NULL, 0));
    close(cluster->socket);
    cluster->nats_process = 0;
}

// False if none have come by the deadline. A NATS process that turns out to have ended is reaped.
static bool hear(struct cluster *cluster, uint64_t deadline_us, struct nats_event *nats_event)
{
    while (cluster->nats_process) {
        ssize_t size = recv(cluster->socket, nats_event, sizeof *nats_event, MSG_DONTWAIT);
        if (size == sizeof *nats_event)
            return true;
        uint64_t now = clock_micros();
        if (size >= 0 || errno != EAGAIN)
            fire(cluster);
        else if (now >= deadline_us)
            break;
        else
            poll(&(struct pollfd){cluster->socket, .events = POLLIN}, 1,
                 (int)((deadline_us - now) / 1000) + 1);
    }
    return false;
}

static void show(const struct cluster *cluster, const struct nats_event *nats_event)
{
    const char *url = cluster->nats_config.access->url, *text = nats_event->text.message;
    if (nats_event->kind == NATS_EVENT_NOTE)
        log_note(cluster->log, "%s", text);
    else if (nats_event->kind == NATS_EVENT_JOINED)
        log_note(cluster->log, "sharing with the cluster at %s", url);
    else
        log_note(cluster->log,
                 "cannot share with the cluster at %s for now (%s); fuzzing goes on, and sharing "
                 "will catch up",
                 url, text);
}

static void mind_nats_process(struct cluster *cluster)
{
    for (struct nats_event nats_event; hear(cluster, 0, &nats_event);)
        show(cluster, &nats_event);
    if (!cluster->nats_process && clock_micros() >= cluster->restart_us && hire(cluster))
        log_note(cluster->log, "the process that talks to the cluster ended, and was restarted");
}

static void found(struct peer *self)
{
    atomic_fetch_add(&((struct cluster *)self)->nats_config.mailbox->finds, 1);
}

// However much arrives, and however slowly it runs, half of the time is left for fuzzing.
static bool next(struct peer *self, struct import *import)
{
    struct cluster *cluster = (struct cluster *)self;
    struct nats_mailbox *mailbox = cluster->nats_config.mailbox;
    uint64_t now = clock_micros();
    if (!cluster->turn_us) {
        if (now < cluster->next_turn_us)
            return false;
        mind_nats_process(cluster);
        cluster->turn_us = now;
    }

    uint32_t count = atomic_load(&mailbox->count);
    if (cluster->taken < count && now - cluster->turn_us < TURN_MICROS) {
        struct queued_input queued_input = mailbox->parcels[cluster->taken++];
        *import = (struct import){{mailbox->bytes + queued_input.offset, queued_input.size},
                                  "cluster",
                                  queued_input.sequence,
                                  false,
                                  .path = NULL};
        return true;
    }
    if (count > 0 && cluster->taken == count) {
        cluster->taken = 0;
        atomic_store(&mailbox->count, 0);
    }
    cluster->next_turn_us = now + (now - cluster->turn_us);
    cluster->turn_us = 0;
    return false;
}

static void release(struct cluster *cluster)
{
    fire(cluster);
    if (cluster->nats_config.mailbox != MAP_FAILED)
        munmap(cluster->nats_config.mailbox, sizeof(struct nats_mailbox));
    free(cluster);
}

static void cluster_close(struct peer *self)
{
    struct cluster *cluster = (struct cluster *)self;
    if (cluster->nats_process || hire(cluster))
        shutdown(cluster->socket, SHUT_WR);

    struct nats_event nats_event = {0};
    uint64_t deadline_us = clock_micros() + FAREWELL_MICROS;
    while (hear(cluster, deadline_us, &nats_event) && nats_event.kind != NATS_EVENT_DONE)
        if (nats_event.kind == NATS_EVENT_NOTE)
            show(cluster, &nats_event);
    if (nats_event.kind != NATS_EVENT_DONE)
        log_note(cluster->log,
                 "the cluster may lack the latest findings; they are saved, and resuming the "
                 "campaign shares them");
    release(cluster);
}

static bool greet(struct cluster *cluster, struct error *error)
{
    uint64_t deadline_us = clock_micros() + GREETING_MICROS;
    for (struct nats_event nats_event; hear(cluster, deadline_us, &nats_event);) {
        if (nats_event.kind == NATS_EVENT_REFUSED)
            return fail(error, "cannot join the cluster at %s: %s",
                        cluster->nats_config.access->url, nats_event.text.message);
        show(cluster, &nats_event);
        if (nats_event.kind != NATS_EVENT_NOTE)
            break;
    }
    return true;
}

struct peer *cluster_open(const struct cluster_access *access, const char *path, struct build build,
                          const struct log *log, struct error *error)
{
    struct nats_mailbox *mailbox =
        mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct cluster *cluster = allocate(1, sizeof *cluster);
    *cluster = (struct cluster){
        .peer = {.found = found, .next = next, .close = cluster_close},
        .nats_config = {access, path, build, mailbox},
        .log = log,
    };
    if (mailbox == MAP_FAILED || !hire(cluster))
        error_set(error, "cannot start a process to talk to the cluster: %s", strerror(errno));
    else if (greet(cluster, error))
        return &cluster->peer;
    release(cluster);
    return NULL;
}
