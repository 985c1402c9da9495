#include "sync/nats/nats_process.h"

#include <fcntl.h>
#include <nats/nats.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sync/nats/exchange.h"

enum {
    IDLE_MS = 250,        // between looks at the stream and the folders
    BUSY_MS = 20,         // likewise, while more is waiting
    FIRST_RETRY_MS = 250, // after a failure; it doubles with each
    LAST_RETRY_MS = 4000, // so that a thousand workers knock 250 times a second at most
    STUCK_SECONDS = 120,  // for one step: libnats puts no time limit on DNS or a TLS handshake
    SOCKET_FD = 3,
};

struct nats_process {
    const struct cluster_access *access;
    struct exchange exchange;
    struct link *link;        // NULL while there is no connection
    struct nats_event latest; // about the connection
};

static void tell(const struct nats_event *nats_event)
{
    send(SOCKET_FD, nats_event, sizeof *nats_event, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void take_note(void *context, const char *line)
{
    (void)context;
    struct nats_event note = {.kind = NATS_EVENT_NOTE};
    error_set(&note.text, "%s", line);
    tell(&note);
}

// An outage is told once, however long it lasts.
static void tell_change(struct nats_process *nats_process, enum nats_event_kind kind,
                        const char *text)
{
    if (kind == nats_process->latest.kind)
        return;
    nats_process->latest.kind = kind;
    error_set(&nats_process->latest.text, "%s", text);
    tell(&nats_process->latest);
}

static bool stay_connected(struct nats_process *nats_process, struct error *error)
{
    if (nats_process->link)
        return true;
    nats_process->link = link_open();
    return link_connect(nats_process->link, nats_process->access, error) &&
           exchange_open(&nats_process->exchange, nats_process->link, error);
}

static void hang_up(struct nats_process *nats_process, const struct error *why)
{
    tell_change(nats_process,
                link_was_refused(nats_process->link) ? NATS_EVENT_REFUSED : NATS_EVENT_TROUBLE,
                why->message);
    exchange_close(&nats_process->exchange);
    link_close(nats_process->link);
    nats_process->link = NULL;
}

static bool is_dismissed(int wait_ms)
{
    return poll(&(struct pollfd){SOCKET_FD, .events = POLLIN}, 1, wait_ms) > 0;
}

static void serve(struct nats_process *nats_process)
{
    int wait_ms, retry_ms = FIRST_RETRY_MS;
    do {
        alarm(STUCK_SECONDS);
        struct error error;
        bool more;
        if (stay_connected(nats_process, &error) &&
            exchange_step(&nats_process->exchange, &more, &error)) {
            tell_change(nats_process, NATS_EVENT_JOINED, "");
            wait_ms = more ? BUSY_MS : IDLE_MS;
            retry_ms = FIRST_RETRY_MS;
        } else {
            hang_up(nats_process, &error);
            wait_ms = retry_ms;
            retry_ms = MIN(2 * retry_ms, LAST_RETRY_MS);
        }
    } while (!is_dismissed(wait_ms));
}

static bool finish(struct nats_process *nats_process)
{
    struct error error;
    if (stay_connected(nats_process, &error) && exchange_finish(&nats_process->exchange, &error))
        return true;
    hang_up(nats_process, &error);
    return false;
}

// Of the fuzzer's descriptors, one holds the instance's lock and another keeps the target alive.
// Ctrl-C is for the fuzzer alone, which then dismisses us.
static void leave_fuzzer(int socket)
{
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    signal(SIGALRM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "truzz-courier");

    dup2(socket, SOCKET_FD);
    closefrom(SOCKET_FD + 1);
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

void nats_process_run(const struct nats_config *nats_config, int socket)
{
    leave_fuzzer(socket);
    nats_Open(0); // its locks must not spin: all its threads share the fuzzer's one core

    const struct log log = {.write = take_note};
    struct nats_process nats_process = {
        .access = nats_config->access,
        .exchange = {nats_config->path, &nats_config->build, nats_config->mailbox, .log = &log},
    };
    serve(&nats_process);
    // The first try may only show that the connection was dead.
    bool was_connected = nats_process.link;
    if (finish(&nats_process) || (was_connected && finish(&nats_process)))
        tell(&(struct nats_event){.kind = NATS_EVENT_DONE});
    _exit(0);
}
