// Aborts on an input that starts with 'X', and waits before or after that as argv[1] says. The
// input is on stdin.
#include "waiting.h"

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

static void check(int byte)
{
    if (byte == 'X')
        abort();
}

static void *lock_backwards(void *unused)
{
    pthread_mutex_lock(&second);
    pthread_mutex_lock(&first);
    return NULL;
}

static void *await_signals(void *unused)
{
    for (;;)
        pause();
    return NULL;
}

static void deadlock(void)
{
    start(await_signals, NULL);
    pthread_mutex_lock(&first);
    start(lock_backwards, NULL);
    sleep(1);
    pthread_mutex_lock(&second);
}

static void *idle_as_worker(void *unused)
{
    static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&first);
    pthread_cond_wait(&has_work, &first);
    return NULL;
}

static void go_into_background(void)
{
    for (int i = 0; i < 2; i++) {
        if (fork() > 0)
            _exit(0);
        EXPECT(i > 0 || setsid() == getpid());
    }
    EXPECT(chdir("/") == 0);
}

static void loop_past_the_end(void)
{
    char line[64];
    for (unsigned long turns = 0;; turns++)
        if (fgets(line, sizeof line, stdin))
            check(*line);
}

// Only one input gets here, so this is a hang.
static void skip_to_a_line_feed(void)
{
    while (getchar() != '\n') {
    }
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    if (strcmp(way, "past-end") == 0)
        loop_past_the_end();
    if (strcmp(way, "daemon") == 0)
        go_into_background();
    int byte = getchar();
    if (strcmp(way, "late-daemon") == 0)
        go_into_background();
    if (strcmp(way, "sleep") == 0)
        usleep(byte == 'X' ? 1000 : 3600 * 1000000U);
    for (int i = 0; strcmp(way, "naps") == 0 && i < 200; i++)
        sleep(1);
    check(byte);

    if (byte == 'D')
        deadlock();
    if (byte == 'H')
        skip_to_a_line_feed();
    if (strcmp(way, "pause") == 0) {
        alarm(3600);
        start(idle_as_worker, NULL);
        pause();
    }
    while (strcmp(way, "event-loop") == 0)
        poll(NULL, 0, 500);
    puts("done");
}
