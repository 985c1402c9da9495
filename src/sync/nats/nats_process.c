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

struct courier {
    const struct cluster_access *access;
    struct exchange exchange;
    struct link *link;     // NULL while there is no connection
    struct tidings latest; // about the connection
};

static void tell(const struct tidings *tidings)
{
    send(SOCKET_FD, tidings, sizeof *tidings, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void take_note(void *context, const char *line)
{
    (void)context;
    struct tidings note = {.kind = TIDINGS_NOTE};
    error_set(&note.text, "%s", line);
    tell(&note);
}

// An outage is told once, however long it lasts.
static void tell_change(struct courier *courier, enum tidings_kind kind, const char *text)
{
    if (kind == courier->latest.kind)
        return;
    courier->latest.kind = kind;
    error_set(&courier->latest.text, "%s", text);
    tell(&courier->latest);
}

static bool stay_connected(struct courier *courier, struct error *error)
{
    if (courier->link)
        return true;
    courier->link = link_open();
    return link_connect(courier->link, courier->access, error) &&
           exchange_open(&courier->exchange, courier->link, error);
}

static void hang_up(struct courier *courier, const struct error *why)
{
    tell_change(courier, link_was_refused(courier->link) ? TIDINGS_REFUSED : TIDINGS_TROUBLE,
                why->message);
    exchange_close(&courier->exchange);
    link_close(courier->link);
    courier->link = NULL;
}

static bool is_dismissed(int wait_ms)
{
    return poll(&(struct pollfd){SOCKET_FD, .events = POLLIN}, 1, wait_ms) > 0;
}

static void serve(struct courier *courier)
{
    int wait_ms, retry_ms = FIRST_RETRY_MS;
    do {
        alarm(STUCK_SECONDS);
        struct error error;
        bool more;
        if (stay_connected(courier, &error) && exchange_step(&courier->exchange, &more, &error)) {
            tell_change(courier, TIDINGS_JOINED, "");
            wait_ms = more ? BUSY_MS : IDLE_MS;
            retry_ms = FIRST_RETRY_MS;
        } else {
            hang_up(courier, &error);
            wait_ms = retry_ms;
            retry_ms = MIN(2 * retry_ms, LAST_RETRY_MS);
        }
    } while (!is_dismissed(wait_ms));
}

static bool finish(struct courier *courier)
{
    struct error error;
    if (stay_connected(courier, &error) && exchange_finish(&courier->exchange, &error))
        return true;
    hang_up(courier, &error);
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

void courier_run(const struct commission *commission, int socket)
{
    leave_fuzzer(socket);
    nats_Open(0); // its locks must not spin: all its threads share the fuzzer's one core

    const struct log log = {.write = take_note};
    struct courier courier = {
        .access = commission->access,
        .exchange = {commission->path, &commission->build, commission->mailbox, .log = &log},
    };
    serve(&courier);
    // The first try may only show that the connection was dead.
    bool was_connected = courier.link;
    if (finish(&courier) || (was_connected && finish(&courier)))
        tell(&(struct tidings){.kind = TIDINGS_DONE});
    _exit(0);
}
