// Bugs that a campaign could overlook. argv[2] chooses one.
#include <limits.h>
#include <stdbool.h>

#include "../../guests/guest.h"

static bool has_key(const struct input *input, size_t at)
{
    uint32_t key;
    memcpy(&key, input->bytes + at, sizeof key);
    return key == 0x5eed1e55;
}

static void behind_a_wait(const struct input *input)
{
    if (!has_key(input, 0))
        return;
    usleep(30000);
    if (has_key(input, 4))
        abort();
}

static void behind_a_loop(const struct input *input)
{
    if (!has_key(input, 0))
        return;
    for (volatile int i = 0; i < 3000000; i++) {
    }
    if (has_key(input, 4))
        abort();
}

// The seeds' edges are the same, whatever their extensions.
static void behind_an_extension(const struct input *input, const char *path)
{
    if (has_key(input, 0) && strcmp(strrchr(path, '.'), ".two") == 0)
        abort();
}

static int first_byte_of(const char *format, int length, const char *path)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, format, length, path);
    FILE *file = fopen(name, "r");
    return file ? fgetc(file) : EOF;
}

// NAME.idx must hold a 2, and the folder a file of settings.
static int behind_sidecars(const struct input *input, const char *path)
{
    int index = first_byte_of("%.*s.idx", (int)(strrchr(path, '.') - path), path);
    if (index == EOF ||
        first_byte_of("%.*s/settings", (int)(strrchr(path, '/') - path), path) == EOF)
        return 1;
    if (index == '2' && has_key(input, 0))
        abort();
    return 0;
}

// The second run to come here is the native one.
static void count_runs(const char *path)
{
    FILE *file = fopen(path, "a");
    EXPECT(file && fputc('.', file) != EOF && fclose(file) == 0);
}

int main(int argc, char **argv)
{
    const char *mode = argv[2];
    struct input input = read_input(argc, argv);
    if (strcmp(mode, "wait") == 0)
        behind_a_wait(&input);
    if (strcmp(mode, "loop") == 0)
        behind_a_loop(&input);
    if (strcmp(mode, "extension") == 0)
        behind_an_extension(&input, argv[1]);
    if (strcmp(mode, "sidecars") == 0)
        return behind_sidecars(&input, argv[1]);
    if (strcmp(mode, "status") == 0)
        return input.bytes[0] == 'X' ? 70 : input.bytes[0] == 'Y';
    if (strcmp(mode, "slow crash") == 0 && input.bytes[0] == 'X') {
        count_runs(argv[3]);
        usleep(400000);
        abort();
    }
    return 0;
}
