// Maps its input and unmaps it. If that starts with '!', it then reads the mapping.
#include "guest.h"

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    volatile char *bytes =
        mmap(NULL, input.size, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
    EXPECT(bytes != MAP_FAILED);
    printf("%d\n", *bytes);
    fflush(stdout);
    EXPECT(munmap((void *)bytes, input.size) == 0);
    if (input.bytes[0] == '!')
        printf("%d\n", *bytes);
}
