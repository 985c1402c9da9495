// Takes only files of 2 MiB or more, and has a bug behind a magic value. argv[2] says where that
// is, or asks for a bug that only the heap checker sees.
#include "../../guests/guest.h"

enum {
    LEAST_SIZE = 2 << 20
};

static uint32_t word_at(int fd, off_t at)
{
    uint32_t word = 0;
    EXPECT(pread(fd, &word, sizeof word, at) == sizeof word);
    return word;
}

// Overflows unless the first page is all zeros. The path is the same either way.
static int look_up(int fd)
{
    static char page[PAGE], zeros[PAGE];
    EXPECT(read(fd, page, PAGE) == PAGE);
    volatile uint8_t *table = calloc(1, 1);
    int value = table[memcmp(page, zeros, PAGE) != 0];
    free((void *)table);
    return value & 0;
}

int main(int argc, char **argv)
{
    int fd = open(argv[1], O_RDONLY);
    struct stat status;
    EXPECT(argc == 3 && fstat(fd, &status) == 0);
    printf("%ld\n", (long)status.st_size);
    if (status.st_size < LEAST_SIZE)
        return 1;
    if (strcmp(argv[2], "heap") == 0)
        return look_up(fd);

    off_t at = strcmp(argv[2], "start") == 0 ? 100
               : strcmp(argv[2], "end") == 0 ? status.st_size - 22
                                             : status.st_size / 3;
    if (word_at(fd, at) == 0x5eed1e55)
        abort();
    return 0;
}
