// program NAME [FILE]: passes on a file that starts with "ok", with a context that only it can
// make.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "functions.h"

int main(int argc, char **argv)
{
    struct context context = {argv[1], argc > 2 ? open(argv[2], O_RDONLY) : STDIN_FILENO};
    char header[2];
    if (read(context.fd, header, sizeof header) != sizeof header || memcmp(header, "ok", 2) != 0)
        return 1;
    count_nested(&context, header, sizeof header);
    read_rest(&context);
    return puts("main goes on") < 0;
}
