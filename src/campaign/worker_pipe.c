#include "campaign/worker_pipe.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "cli/stop.h"

enum {
    FIGURES_MICROS = 200 * 1000 // between reports; a little faster than the screen is drawn
};

struct relay {
    struct audience audience;
    int socket;
    uint64_t next_figures_us;
};

static void say(const struct relay *relay, enum message_kind kind, const char *text,
                struct session_result result)
{
    struct message message = {.kind = kind, .result = result};
    error_set(&message.text, "%s", text);
    // Fuzzing never waits for a leader whose terminal is stuck: the next figures will do.
    int flags = kind == MESSAGE_FIGURES ? MSG_DONTWAIT : 0;
    while (send(relay->socket, &message, sizeof message, flags) < 0 && errno == EINTR)
        continue;
}

static void take_note(void *context, const char *line)
{
    say(context, MESSAGE_NOTE, line, (struct session_result){0});
}

static void begin(struct audience *self, const char *manner, const char *path)
{
    (void)path;
    ((struct relay *)self)->next_figures_us = 0;
    say((struct relay *)self, MESSAGE_BEGUN, manner, (struct session_result){0});
}

static void update(struct audience *self, const struct campaign_stats *stats)
{
    struct relay *relay = (struct relay *)self;
    if (clock_micros() < relay->next_figures_us)
        return;
    relay->next_figures_us = clock_micros() + FIGURES_MICROS;
    say(relay, MESSAGE_FIGURES, "", (struct session_result){.stats = *stats});
}

void relay_session(const struct options *options, struct campaign_options strategy, int socket)
{
    struct relay relay = {{{take_note, &relay}, begin, update}, .socket = socket};
    struct session_result result;
    struct error error;
    bool ok = session_run(options, strategy, &relay.audience, &result, &error);
    bool stopped = *stop_flag() && *stop_flag() != SIGALRM;
    if (ok)
        say(&relay, stopped ? MESSAGE_STOPPED : MESSAGE_DONE, "", result);
    else
        say(&relay, MESSAGE_FAILED, error.message, result);
    _Exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}
