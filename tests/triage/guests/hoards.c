// Fills memory without end, in the way that the first byte of the input picks, among bystanders.
#include <sys/syscall.h>
#include <time.h>

#include "../../guests/guest.h"

#define APART __attribute__((noipa))

static void *volatile kept;

// Huge pages make the filling quick.
static APART void touch(char *block, size_t size)
{
    EXPECT(block && block != MAP_FAILED);
    madvise((void *)((uintptr_t)block & -(uintptr_t)PAGE), size, MADV_HUGEPAGE);
    for (size_t i = 0; i < size; i += PAGE)
        ((volatile char *)block)[i] = 1;
}

static APART void *must_allocate(size_t size)
{
    void *block = malloc(size);
    EXPECT(block);
    return block;
}

static APART void reserve_untouched(void)
{
    kept = mmap(NULL, 4UL << 30, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static APART void use_briefly(void)
{
    kept = must_allocate(16 * PAGE);
    free(kept);
}

static APART void take_at_once(void)
{
    touch(must_allocate(3UL << 30), 3UL << 30);
    pause();
}

static APART void take_by_bits(void)
{
    for (;;) {
        use_briefly();
        *(volatile char *)must_allocate(PAGE - 64) = 1;
    }
}

static APART void take_from_kernel(void)
{
    for (const size_t size = 8 << 20;;)
        touch(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
}

// As a busy machine may, but only in the run that samples allocations, which alone has a timer.
static void stall_if_sampled(void)
{
    if (syscall(SYS_timer_gettime, 0, &(struct itimerspec){0}) == 0)
        usleep(400 * 1000);
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    // With a file's name, all but "x" fills memory. Natively it only makes that file, and waits:
    // the translator alone loads a program so low.
    if (argc > 2 && input.bytes[0] != 'x' && (uintptr_t)&kept > UINT32_MAX) {
        EXPECT(open(argv[2], O_WRONLY | O_CREAT, 0600) >= 0);
        pause();
    }
    if (argc > 2 && input.bytes[0] != 'x')
        input.bytes[0] = 'm';
    reserve_untouched();
    if (input.bytes[0] == 'h')
        take_at_once();
    if (input.bytes[0] == 's')
        take_by_bits();
    if (input.bytes[0] == 'm') {
        stall_if_sampled();
        take_from_kernel();
    }
    return 0;
}
