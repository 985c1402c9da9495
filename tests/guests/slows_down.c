// Does something before its input, as argv[2] says, and then spends a while starting up.
#include <sys/inotify.h>

#include "guest.h"

static NOINLINE void start_slowly(void)
{
    for (volatile int i = 0; i < 300000; i++) {
    }
}

int main(int argc, char **argv)
{
    FILE *log = strcmp(argv[2], "log") == 0 ? fopen(argv[3], "a") : NULL;
    if (strcmp(argv[2], "link") == 0)
        EXPECT(symlink("there", "here") == 0);
    if (strcmp(argv[2], "watch") == 0)
        EXPECT(inotify_init() >= 0);
    start_slowly();
    long started_at = log && fputs("started\n", log) >= 0 && fflush(log) == 0 ? ftell(log) : 0;

    struct input input = read_input(argc, argv);
    struct stat status;
    if (log && (stat(argv[3], &status) != 0 || status.st_size != started_at ||
                fprintf(log, "%u\n", digest(&input)) < 0))
        abort();
    return digest(&input) == 0;
}
