// Has the file argv[2] grow as its input says, and aborts if `stat` and `lseek` disagree about it.
// The file may be its stdout.
#include "guest.h"

static void check_size(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY);
    EXPECT(fd >= 0 && stat(path, &status) == 0);
    if (status.st_size != lseek(fd, 0, SEEK_END))
        abort();
    close(fd);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    char way = (char)read_input(argc, argv).bytes[0];
    check_size(argv[2]);
    if (way == 'o')
        EXPECT(write(STDOUT_FILENO, "more", 4) == 4);
    pid_t child = way == 'c' ? fork() : -1;
    if (way == 'e' || child == 0)
        execl("/bin/sh", "sh", "-c", "echo more >>\"$0\"", argv[2], NULL);
    if (child > 0)
        EXPECT(await_child(child) == 0);
    check_size(argv[2]);
}
