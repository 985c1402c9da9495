#include "campaign/worker_pipe.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/stop.h"

enum {
    FIGURES_MICROS = 200 * 1000 // between reports; a little faster than the screen is drawn
};

struct worker_pipe {
    struct display display;
    int socket;
    uint64_t next_figures_us;
};

static void say(const struct worker_pipe *worker_pipe, enum message_kind kind, const char *text,
                struct campaign_result result)
{
    struct message message = {.kind = kind, .result = result};
    error_set(&message.text, "%s", text);
    // Fuzzing never waits for a launcher whose terminal is stuck: the next figures will do.
    int flags = kind == MESSAGE_FIGURES ? MSG_DONTWAIT : 0;
    while (send(worker_pipe->socket, &message, sizeof message, flags) < 0 && errno == EINTR)
        continue;
}

static void take_note(void *context, const char *line)
{
    say(context, MESSAGE_NOTE, line, (struct campaign_result){0});
}

static void label(struct display *self, const char *text)
{
    say((struct worker_pipe *)self, MESSAGE_LABEL, text, (struct campaign_result){0});
}

static void begin(struct display *self, const char *path)
{
    (void)path;
    ((struct worker_pipe *)self)->next_figures_us = 0;
    say((struct worker_pipe *)self, MESSAGE_BEGUN, "", (struct campaign_result){0});
}

static void update(struct display *self, const struct fuzzer_stats *stats)
{
    struct worker_pipe *worker_pipe = (struct worker_pipe *)self;
    if (clock_micros() < worker_pipe->next_figures_us)
        return;
    worker_pipe->next_figures_us = clock_micros() + FIGURES_MICROS;
    say(worker_pipe, MESSAGE_FIGURES, "", (struct campaign_result){.stats = *stats});
}

void worker_pipe_run(const struct campaign_config *config, int socket)
{
    struct worker_pipe worker_pipe = {{{take_note, &worker_pipe}, label, begin, .update = update},
                                      .socket = socket};
    struct campaign_result result;
    struct error error;
    bool ok = campaign_run(config, &worker_pipe.display, &result, &error);
    bool stopped = *stop_flag() && *stop_flag() != SIGALRM;
    if (ok)
        say(&worker_pipe, stopped ? MESSAGE_STOPPED : MESSAGE_DONE, "", result);
    else
        say(&worker_pipe, MESSAGE_FAILED, error.message, result);
    _Exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}
