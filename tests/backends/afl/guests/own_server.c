// A fork server in the protocol of AFL++ 4.20 and later, which Debian 12's afl-cc does not speak.
// With LOOP it is persistent and deferred, and takes its input from shared memory.
//
// Slot 1 counts runs, 2 the input's bytes, 5 the inputs that this process has had and 6 the runs
// that found their directory clean. The last slot is always hit. The variable SLOTS sizes the map.
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/shm.h>
#include <sys/wait.h>

static uint8_t *map;

#define COUNT(slot) (map[slot]++)
#include "parser.h"

#ifdef LOOP
__attribute__((used)) static const char marks[] =
    "##SIG_AFL_PERSISTENT##\0##SIG_AFL_DEFER_FORKSRV##";
#define WANTS_LOOP (getenv("__AFL_PERSISTENT") && getenv("__AFL_DEFER_FORKSRV"))
#else
#define WANTS_LOOP false
#endif

enum {
    CONTROL = 198,
    STATUS = 199,
    HELLO = 0x41464c01,
    LOOP_COUNT = 3,
};

static uint32_t setting(const char *name, uint32_t otherwise)
{
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 10) : otherwise;
}

static void say(const void *data, size_t size)
{
    if (write(STATUS, data, size) != (ssize_t)size)
        _exit(1);
}

static void say_word(uint32_t word)
{
    say(&word, sizeof word);
}

static uint32_t hear_word(void)
{
    uint32_t word;
    if (read(CONTROL, &word, sizeof word) != sizeof word)
        _exit(1);
    return word;
}

static void greet(uint32_t slots, bool loops)
{
    static const char dictionary[] = "\x03"
                                     "abc\x0c"
                                     "open sesame!";
    say_word(HELLO);
    if (hear_word() != ~(uint32_t)HELLO)
        _exit(1);
    say_word(0x801 | (loops ? 0x2 : 0));
    say_word(slots);
    say_word(sizeof dictionary - 1);
    say(dictionary, sizeof dictionary - 1);
    say_word(HELLO);
}

// Returns in each child.
static void serve(void)
{
    pid_t child = 0;
    for (bool stopped = false;;) {
        int status;
        if (hear_word() && stopped) {
            waitpid(child, &status, 0);
            stopped = false;
        }
        if (stopped)
            kill(child, SIGCONT);
        else if ((child = fork()) == 0)
            return;
        say_word((uint32_t)child);
        waitpid(child, &status, WUNTRACED);
        stopped = WIFSTOPPED(status);
        say_word((uint32_t)status);
    }
}

static int take(const uint8_t *data, size_t size, uint32_t slots)
{
    static uint8_t inputs;
    map[5] = ++inputs;
    COUNT(slots - 1);
    if (size && data[0] == 'K' && getenv("KILLS_SERVER")) {
        kill(getppid(), SIGKILL);
        pause();
    }
    const char *outside = getenv("OUTSIDE");
    if (outside) {
        open(outside, O_WRONLY | O_CREAT, 0600);
        if (open("litter", O_WRONLY | O_CREAT | O_EXCL, 0600) >= 0)
            COUNT(6);
    }
    return parse(data, size);
}

int main(int argc, char **argv)
{
    uint32_t slots = setting("SLOTS", 100);
    bool served = getenv("__AFL_SHM_ID"), loops = WANTS_LOOP;
    map = served ? shmat((int)setting("__AFL_SHM_ID", 0), NULL, 0) : calloc(slots, 1);
    COUNT(7); // before the fork, and so no part of any run
    if (served) {
        greet(slots, loops);
        serve();
        close(CONTROL);
        close(STATUS);
    }
    if (!loops) {
        uint8_t data[64];
        ssize_t size = read(argc > 1 ? open(argv[1], O_RDONLY) : STDIN_FILENO, data, sizeof data);
        return size < 0 ? 1 : take(data, (size_t)size, slots);
    }

    const uint32_t *input = shmat((int)setting("__AFL_SHM_FUZZ_ID", 0), NULL, SHM_RDONLY);
    for (int left = LOOP_COUNT; left--;) {
        take((const uint8_t *)(input + 1), input[0], slots);
        if (left)
            raise(SIGSTOP);
    }
    return 0;
}
