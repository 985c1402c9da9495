// Maps its input read-only, and then does to the mapping what the first byte says.
#include "guest.h"

static int fd;

static unsigned char *map_input(const struct input *input)
{
    unsigned char *bytes = mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, fd, 0);
    EXPECT(bytes != MAP_FAILED && memcmp(bytes, input->bytes, sizeof input->bytes) == 0);
    EXPECT(bytes[PAGE - 1] == 0);
    return bytes;
}

static void remap_in_child(unsigned char *bytes, const struct input *input)
{
    pid_t child = fork();
    if (child == 0)
        _exit(munmap(bytes, input->size) || !map_input(input));
    EXPECT(await_child(child) == 0);
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    fd = open(argv[1], O_RDONLY);
    unsigned char *bytes = map_input(&input);
    switch (bytes[0]) {
    case '2':
        EXPECT(map_input(&input) != bytes);
        break;
    case 'a':
        EXPECT(madvise(bytes, PAGE, MADV_DONTNEED) == 0);
        break;
    case 'c':
        remap_in_child(bytes, &input);
        break;
    case 'p':
        EXPECT(mprotect(bytes, PAGE, PROT_READ | PROT_WRITE) == 0);
        bytes[PAGE - 1] = 1;
        EXPECT(munmap(bytes, input.size) == 0);
        bytes = map_input(&input);
        break;
    case 'u':
        EXPECT(munmap(bytes, input.size) == 0);
        bytes = map_input(&input);
        break;
    default:
        break;
    }
    printf("%s %u\n", bytes, digest(&input));
    fflush(stdout);
    if (bytes[0] == '!')
        *(volatile unsigned char *)bytes = 0;
}
