// A crash, a crash in a thread and a busy loop, each behind two byte checks.
#include <pthread.h>

#include "guest.h"

static void *work(void *argument)
{
    const volatile unsigned char *bytes = argument;
    if (bytes[1] == 'h' && bytes[2] == 'r')
        abort();
    return NULL;
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    const volatile unsigned char *bytes = input.bytes;
    if (bytes[0] == 'C' && bytes[1] == 'r')
        *(volatile int *)(uintptr_t)bytes[2] = 1;
    while (bytes[0] == 'L' && bytes[1] == 'o') {
    }
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work, input.bytes) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
    printf("%zu\n", input.size);
}
