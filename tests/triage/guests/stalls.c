// One way to hang for each first byte of the input, which the second varies. With a port as
// argv[2], the input comes from a client.
#include <netinet/in.h>

#include "../../guests/waiting.h"

#define APART __attribute__((noipa))

static volatile unsigned sink, stride;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;

// Nearly all the time goes here, in a loop that does end.
static APART void churn(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        sink += i;
}

// Two endless loops within one that is not to blame.
static APART void parse(const unsigned char *bytes)
{
    for (const unsigned char *at = bytes; *at; at++) {
        for (unsigned offset = 0; *at == 'a' && offset < 100; offset += stride) {
            if (at[1] == '1')
                churn(100000);
            else if (at[1] == '2')
                sink = (unsigned)now();
            else
                sink++;
        }
        for (unsigned offset = 0; *at == 'b' && offset < 100; offset += stride)
            churn(100000);
    }
}

static APART void explode(unsigned depth)
{
    for (unsigned i = 0; depth && i < 2 + stride; i++)
        explode(depth - 1);
    sink++;
}

static APART void wait_for_nobody(void)
{
    int ends[2];
    EXPECT(pipe(ends) == 0 && read(ends[0], ends, 1) == 1);
}

static APART void *lock_upwards(void *unused)
{
    pthread_mutex_lock(&locks[0]);
    pthread_barrier_wait(&both);
    return pthread_mutex_lock(&locks[1]) ? unused : NULL;
}

static APART void lock_downwards(void)
{
    pthread_mutex_lock(&locks[1]);
    pthread_barrier_wait(&both);
    sink = (unsigned)pthread_mutex_lock(&locks[0]);
}

static APART void lock_twice(void)
{
    pthread_mutex_lock(&locks[0]);
    sink = (unsigned)pthread_mutex_lock(&locks[0]);
}

static APART void *misbehave(void *argument)
{
    const unsigned char *bytes = argument;
    if (*bytes == 'r')
        explode(bytes[1]);
    if (*bytes == 'w')
        wait_for_nobody();
    if (*bytes == 'l')
        lock_twice();
    if (*bytes == 'd') {
        pthread_barrier_init(&both, NULL, 2);
        start(lock_upwards, NULL);
        lock_downwards();
    }
    parse(bytes);
    return NULL;
}

static void serve(const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(bind(server, (struct sockaddr *)&address, sizeof address) == 0 && !listen(server, 1));
    int client = accept(server, NULL, NULL);
    for (char message[16]; memset(message, 0, sizeof message), read(client, message, 15) > 0;) {
        misbehave(message);
        EXPECT(write(client, "ok\n", 3) == 3);
    }
}

int main(int argc, char **argv)
{
    static struct input input;
    if (argc > 2) {
        serve(argv[2]);
        return 0;
    }
    input = read_input(argc, argv);
    pid_t child = input.bytes[1] == 'C' ? fork() : 0;
    if (child)
        return await_child(child);
    if (input.bytes[1] == 'T')
        join(start(misbehave, input.bytes));
    else
        misbehave(input.bytes);
}
