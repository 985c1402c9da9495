#include "runtime/locks.h"

#include <sys/file.h>

// Cuts the next word out of the text.
static const char *next_word(char **text)
{
    while (**text == ' ')
        ++*text;
    const char *word = *text;
    while (**text > ' ')
        ++*text;
    if (**text)
        *(*text)++ = '\0';
    return word;
}

static int command_for(const char *kind)
{
    if (string_equal(kind, "POSIX"))
        return F_SETLK;
    if (string_equal(kind, "OFDLCK"))
        return F_OFD_SETLK;
    return string_equal(kind, "LEASE") ? F_SETLEASE : 0;
}

// 1: POSIX  ADVISORY  WRITE 1234 08:01:56 0 EOF
static struct held_lock parse_lock(char **text, int fd)
{
    enum {
        KIND = 1,
        TYPE = 3,
        FIRST = 6,
        LAST,
        WORDS
    };
    const char *words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = next_word(text);
    struct flock extent = {.l_type = string_equal(words[TYPE], "WRITE") ? F_WRLCK : F_RDLCK,
                           .l_start = (off_t)parse_number(&words[FIRST], 10)};
    if (!string_equal(words[LAST], "EOF"))
        extent.l_len = (off_t)parse_number(&words[LAST], 10) - extent.l_start + 1;
    return (struct held_lock){fd, command_for(words[KIND]), extent};
}

void locks_note(struct locks *locks, int fd, int later_fd)
{
    static const char label[] = "lock:\t";
    char path[48], text[2048] = "";
    append_number(append_string(path, "/proc/thread-self/fdinfo/"), (uint64_t)fd);
    long info = sys(open, path, O_RDONLY | O_CLOEXEC);
    sys(read, info, text, sizeof text - 1);
    sys(close, info);

    for (char *at = text; *at && locks->count < COUNT_OF(locks->held);) {
        bool found = string_after(at, label);
        at += found ? sizeof label - 1 : 1;
        if (found)
            locks->held[locks->count++] = parse_lock(&at, later_fd);
    }
}

void locks_take(const struct locks *locks)
{
    for (const struct held_lock *lock = locks->held; lock < locks->held + locks->count; lock++) {
        if (lock->command == F_SETLEASE)
            sys(fcntl, lock->fd, F_SETLEASE, lock->extent.l_type);
        else if (lock->command)
            sys(fcntl, lock->fd, lock->command, &lock->extent);
        else
            sys(flock, lock->fd, (lock->extent.l_type == F_WRLCK ? LOCK_EX : LOCK_SH) | LOCK_NB);
    }
}

void locks_drop(int fd)
{
    struct flock everything = {.l_type = F_UNLCK};
    sys(flock, fd, LOCK_UN);
    sys(fcntl, fd, F_OFD_SETLK, &everything);
    sys(fcntl, fd, F_SETLEASE, F_UNLCK);
}
