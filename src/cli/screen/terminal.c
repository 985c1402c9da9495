#include "cli/screen/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"

enum {
    // Cells. A terminal that gives no size has the classic one; a huge one is not filled.
    DEFAULT_COLUMNS = 80,
    DEFAULT_ROWS = 24,
    MAX_COLUMNS = 124,
    MAX_ROWS = 60,
};

// The alternate screen, no cursor, and no wrapping (a wide character must not scroll the screen).
static const char enter[] = "\033[?1049h\033[?25l\033[?7l";
static const char leave[] = "\033[0m\033[?7h\033[?25h\033[?1049l";

// The process that is on the alternate screen, or 0. A forked child must leave the screen alone.
static volatile sig_atomic_t occupant;

bool terminal_is_capable(int fd)
{
    const char *name = getenv("TERM");
    return isatty(fd) && !(name && strcmp(name, "dumb") == 0);
}

bool terminal_wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return !refusal || !*refusal;
}

bool terminal_has_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

bool terminal_is_ours(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

static int bounded(int size, int fallback, int most)
{
    return size == 0 ? fallback : size < most ? size : most;
}

void terminal_open_canvas(struct canvas *canvas)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    canvas_open(canvas, bounded(size.ws_col, DEFAULT_COLUMNS, MAX_COLUMNS),
                bounded(size.ws_row, DEFAULT_ROWS, MAX_ROWS));
}

void terminal_restore(void)
{
    if (occupant != getpid())
        return;
    occupant = 0;
    file_write_all(STDERR_FILENO, leave, sizeof leave - 1);
}

// The handler is reset on entry, so raising the signal again has its usual effect.
static void restore_and_resend(int number)
{
    int saved = errno;
    terminal_restore();
    raise(number);
    errno = saved;
}

static void guard(void)
{
    static const int signals[] = {SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,
                                  SIGSEGV, SIGUSR1, SIGUSR2, SIGXCPU, SIGTSTP};
    struct sigaction action = {.sa_handler = restore_and_resend,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
    }
}

void terminal_show(const struct canvas *canvas)
{
    struct draft frame;
    FILE *out = draft_open(&frame);
    bool colour = terminal_wants_colour();
    for (int y = 0; y < canvas->rows; y++) {
        fprintf(out, "\033[%dH\033[K", y + 1);
        canvas_print_row(canvas, y, colour, out);
    }
    char *text = draft_finish(&frame);

    // Ctrl-Z between the test and the frame would have us paint over the shell.
    sigset_t suspend, before;
    sigemptyset(&suspend);
    sigaddset(&suspend, SIGTSTP);
    sigprocmask(SIG_BLOCK, &suspend, &before);
    if (!occupant) {
        guard();
        occupant = getpid();
        file_write_all(STDERR_FILENO, enter, sizeof enter - 1);
    }
    file_write_all(STDERR_FILENO, text, frame.size);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(text);
}

__attribute__((destructor)) static void restore_at_exit(void)
{
    terminal_restore();
}
