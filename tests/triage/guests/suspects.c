// Bugs whose variables a debugger should find: the first byte of the input picks one, and argv[2]
// may put it in a "thread" or a "child", or under a "handler" that has got over an earlier fault.
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>

#include "../../guests/guest.h"

#define APART __attribute__((noipa))

struct record {
    int number;
    char name[12];
};

static int generation;
int initialised[4096] = {[2048] = 5}, untouched[1 << 20];
static __thread int own;

static APART void fill(struct record *record, int index, double weight)
{
    record[index].number = (int)weight;
}

static APART void *misbehave(void *argument)
{
    char letter = *(const char *)argument;
    struct record *table = calloc(3, sizeof *table);
    table[1] = (struct record){42, "forty-two"};
    generation = 7;
    own = 9;
    if (letter == 'n')
        fill(NULL, 2, 1.5);
    if (letter == 'o')
        fill(table, 3, 2.5);
    if (letter == 'r')
        EXPECT(read(open("/dev/zero", O_RDONLY), table, 49) > 0);
    free(table);
    if (letter == 'u')
        own = (int)strlen(table[1].name);
    return NULL;
}

void examine(char *text)
{
    misbehave(text);
}

static sigjmp_buf recovery;

static void recover_once(int number, siginfo_t *info, void *context)
{
    if (!generation)
        siglongjmp(recovery, 1);
    abort();
}

int main(int argc, char **argv)
{
    static struct input input;
    input = read_input(argc, argv);
    pthread_t thread;
    if (strcmp(argv[2], "thread") == 0) {
        pthread_create(&thread, NULL, misbehave, input.bytes);
        return pthread_join(thread, NULL);
    }
    if (strcmp(argv[2], "handler") == 0 && !sigsetjmp(recovery, true)) {
        on_signal(SIGSEGV, recover_once, 0);
        fill(NULL, 1, 0);
    }
    pid_t child = strcmp(argv[2], "child") == 0 ? fork() : 0;
    if (child)
        return await_child(child) != 0;
    misbehave(input.bytes);
    return generation + own == 0;
}
