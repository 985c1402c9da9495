// The input is a file, which the runtime serves from memory.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/driver.h"

enum {
    SEARCHED_DESCRIPTORS = 256
};

static struct {
    int fd;
    long offset;
} readers[8]; // of the start input
static size_t reader_count;

static int open_or_give_up(const char *path)
{
    long fd = sys(open, path, O_RDONLY);
    if (fd < 0)
        process_give_up("cannot open ", path, "; see that the target does not remove it");
    return (int)fd;
}

const char *input_path(void)
{
    static const char *path;
    for (char **variable = process.environment; !path && *variable; variable++)
        path = string_after(*variable, INPUT_VARIABLE "=");
    return path ? path : "";
}

int input_open(void)
{
    long answer = process_ask(DRIVER_OPEN_INPUT, 0, 0);
    return answer ? (int)answer - 1 : open_or_give_up(input_path());
}

// Without malloc no checker watches the block, so it ends where its mapping does.
void *input_allocate(uint64_t size)
{
    uint8_t *block = NULL;
    if (process.malloc) {
        block = process.malloc(size);
    } else {
        long start =
            sys(mmap, NULL, page_up(size) + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (start > 0 && sys(mprotect, start, page_up(size), PROT_READ | PROT_WRITE) == 0)
            block = (uint8_t *)start + page_up(size) - size;
    }
    if (!block && size)
        process_give_up("there is no memory for an argument in ", process.argv[0], "; raise -m");
    if (process.mark_initialised)
        process.mark_initialised(block, size);
    return block;
}

static void move_descriptor(int from, int to)
{
    if (from == to)
        return;
    sys(dup2, from, to);
    sys(close, from);
}

void input_offer_start(void)
{
    input_path(); // before the program can change its environment
    if (plan.starts_on_stdin)
        move_descriptor(open_or_give_up(plan_text(plan.start_input)), STDIN_FILENO);
}

void input_find_start(void)
{
    struct stat start = {0}, open = {0};
    if (!plan.start_input || sys(stat, plan_text(plan.start_input), &start) < 0)
        return;
    for (int fd = 0; fd < SEARCHED_DESCRIPTORS && reader_count < COUNT_OF(readers); fd++) {
        if (sys(fstat, fd, &open) < 0 || open.st_ino != start.st_ino || open.st_dev != start.st_dev)
            continue;
        readers[reader_count].fd = fd;
        readers[reader_count++].offset = sys(lseek, fd, 0, SEEK_CUR);
    }
}

void input_replace_start(void)
{
    for (size_t i = 0; i < reader_count; i++) {
        move_descriptor(input_open(), readers[i].fd);
        if (readers[i].offset > 0)
            sys(lseek, readers[i].fd, readers[i].offset, SEEK_SET);
    }
}
