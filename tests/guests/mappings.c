// Anonymous mappings, older and younger than the input, changed in every way.
#include <setjmp.h>

#include "waiting.h"

enum {
    WRITABLE = PROT_READ | PROT_WRITE,
    RESERVED_PAGES = 16384,
    SMALL_MAPPINGS = 400,
    MEGABYTE = 1 << 20
};

static struct input input;
static sigjmp_buf escape;

static void leave_fault(int number, siginfo_t *info, void *context)
{
    siglongjmp(escape, info->si_code);
}

// The si_code of the fault, or 0.
static NOINLINE int fault_of(volatile char *address, int writes)
{
    switch (sigsetjmp(escape, 1)) {
    case 0:
        break;
    case SEGV_MAPERR:
        return SEGV_MAPERR;
    case SEGV_ACCERR:
        return SEGV_ACCERR;
    default:
        return -1;
    }
    char byte = *address;
    if (writes)
        *address = byte;
    return 0;
}

static int is_filled(const volatile char *pages, size_t count, char byte)
{
    for (size_t i = 0; i < count * PAGE; i += PAGE / 4)
        if (pages[i] != byte || pages[i + PAGE / 4 - 1] != byte)
            return 0;
    return 1;
}

static char *fill_fresh(char *pages, size_t count, char byte)
{
    EXPECT(is_filled(pages, count, 0));
    return memset(pages, byte, count * PAGE);
}

static char *map_filled(size_t count, char byte)
{
    return fill_fresh(map_pages(count, WRITABLE), count, byte);
}

static void *map_at(char *address, size_t count, int protection, int flags)
{
    return mmap(address, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

// Takes five pages full of 'a'.
static void check_changes(char *pages, int point)
{
    char *hole = pages + PAGE, *guarded = pages + 2 * PAGE;
    char *dropped = pages + 3 * PAGE, *replaced = pages + 4 * PAGE;
    EXPECT(is_filled(pages, 5, 'a') && fault_of(guarded, 1) == 0);
    EXPECT(madvise(dropped, PAGE, MADV_DONTNEED) == 0);
    EXPECT(map_at(replaced, 1, WRITABLE, MAP_FIXED) == replaced);
    EXPECT(mprotect(guarded, PAGE, PROT_NONE) == 0 && munmap(hole, PAGE) == 0);
    fork_point(&input, point);
    EXPECT(fault_of(hole, 0) == SEGV_MAPERR && fault_of(guarded, 0) == SEGV_ACCERR);
    EXPECT(FAILS(mprotect(hole, PAGE, PROT_READ), ENOMEM) && munmap(hole, PAGE) == 0);
    EXPECT(FAILS(madvise(hole, PAGE, MADV_DONTNEED), ENOMEM));
    EXPECT(mprotect(guarded, 1, PROT_READ) == 0 && fault_of(guarded, 1) == SEGV_ACCERR);
    EXPECT(is_filled(pages, 1, 'a') && is_filled(guarded, 1, 'a') && is_filled(dropped, 2, 0));
    EXPECT(FAILS(map_at(pages, 2, WRITABLE, MAP_FIXED_NOREPLACE), EEXIST));
    EXPECT(map_at(hole, 1, WRITABLE, MAP_FIXED_NOREPLACE) == hole);
    fill_fresh(hole, 1, 'b');
    fill_fresh(replaced, 1, 'b');
}

static void check_errors(void)
{
    char *page = map_filled(1, 'e');
    EXPECT(FAILS(map_at(NULL, 0, WRITABLE, 0), EINVAL));
    EXPECT(FAILS(map_at(NULL, 1UL << 48, WRITABLE, 0), ENOMEM));
    EXPECT(FAILS(map_at(page + 1, 1, WRITABLE, MAP_FIXED), EINVAL));
    EXPECT(FAILS(munmap(page + 1, PAGE), EINVAL) && FAILS(munmap(page, 0), EINVAL));
    EXPECT(FAILS(mprotect(page + 1, 1, PROT_NONE), EINVAL));
    char *elsewhere = map_at(page, 1, WRITABLE, 0);
    EXPECT(elsewhere != MAP_FAILED && elsewhere != page && is_filled(page, 1, 'e'));
}

static void check_reservation(char *reserved)
{
    char *opened = reserved + MEGABYTE, *replaced = reserved + 32 * MEGABYTE;
    EXPECT(fault_of(opened, 0) == SEGV_ACCERR && fault_of(replaced, 0) == SEGV_ACCERR);
    EXPECT(mprotect(opened, 8 * PAGE, WRITABLE) == 0);
    EXPECT(map_at(replaced, 8, WRITABLE, MAP_FIXED) == replaced);
    fill_fresh(opened, 8, 'o');
    fill_fresh(replaced, 8, 'r');
    EXPECT(fault_of(opened - 1, 0) == SEGV_ACCERR && fault_of(opened + 8 * PAGE, 0) == SEGV_ACCERR);
    EXPECT(map_at(opened, 4, PROT_NONE, MAP_FIXED) == opened && fault_of(opened, 0) == SEGV_ACCERR);
    EXPECT(mprotect(opened, 4 * PAGE, WRITABLE) == 0 && is_filled(opened + 4 * PAGE, 4, 'o'));
    fill_fresh(opened, 4, 'p');
}

// Takes four pages full of 'm'.
static void check_remapping(char *pages)
{
    EXPECT(is_filled(pages, 4, 'm') && mremap(pages, 4 * PAGE, 2 * PAGE, 0) == pages);
    EXPECT(fault_of(pages + 2 * PAGE, 0) == SEGV_MAPERR);
    EXPECT(mremap(pages, 2 * PAGE, 4 * PAGE, 0) == pages && is_filled(pages + 2 * PAGE, 2, 0));
    EXPECT(mprotect(pages + 3 * PAGE, PAGE, PROT_NONE) == 0);
    EXPECT(FAILS(mremap(pages, 3 * PAGE, 64 * PAGE, 0), ENOMEM));
    char *moved = mremap(pages, 3 * PAGE, 64 * PAGE, MREMAP_MAYMOVE);
    EXPECT(moved != MAP_FAILED && moved != pages && fault_of(pages, 0) == SEGV_MAPERR);
    EXPECT(is_filled(moved, 2, 'm'));
    fill_fresh(moved + 2 * PAGE, 62, 'n');
    char *target = map_filled(3, 't');
    EXPECT(mremap(moved, 3 * PAGE, 3 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    EXPECT(is_filled(target, 2, 'm') && is_filled(target + 2 * PAGE, 1, 'n'));
    EXPECT(FAILS(mremap(moved, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EFAULT));
}

// Takes a block of one megabyte whose first page is full of 'h'.
static void check_reallocation(char *block)
{
    for (size_t size = MEGABYTE; size <= 8 * MEGABYTE; size *= 2) {
        memset(block + size - PAGE, 'z', PAGE);
        char *grown = realloc(block, 2 * size);
        EXPECT(grown && is_filled(grown, 1, 'h') && is_filled(grown + size - PAGE, 1, 'z'));
        block = grown;
    }
    char *shrunk = realloc(block, MEGABYTE / 2);
    EXPECT(shrunk && is_filled(shrunk, 1, 'h'));
    free(shrunk);
}

static char *large_block(void)
{
    char *block = calloc(1, MEGABYTE);
    EXPECT(block);
    return fill_fresh(block, 1, 'h');
}

static void *check_guard_page(void *unused)
{
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    EXPECT(pthread_getattr_np(pthread_self(), &attributes) == 0);
    EXPECT(pthread_attr_getstack(&attributes, &stack, &size) == 0);
    EXPECT(fault_of(stack, 1) == 0 && fault_of((char *)stack - 1, 0) > 0);
    return NULL;
}

static void check_small_mappings(void)
{
    char *pages[SMALL_MAPPINGS];
    for (int i = 0; i < SMALL_MAPPINGS; i++)
        pages[i] = map_filled(1, (char)(i % 100 + 1));
    for (int i = 0; i < SMALL_MAPPINGS; i += 2)
        EXPECT(munmap(pages[i], PAGE) == 0);
    fork_point(&input, 2);
    for (int i = 0; i < SMALL_MAPPINGS; i += 2)
        pages[i] = map_filled(1, (char)(i % 100 + 1));
    for (int i = 0; i < SMALL_MAPPINGS; i++)
        EXPECT(is_filled(pages[i], 1, (char)(i % 100 + 1)));
}

int main(int argc, char **argv)
{
    char *changed = map_filled(5, 'a'), *remapped = map_filled(4, 'm'), *block = large_block();
    char *untouched = map_pages(64, WRITABLE), *reserved = map_pages(RESERVED_PAGES, PROT_NONE);
    char *dropped = map_filled(8, 'd');
    on_signal(SIGSEGV, leave_fault, 0);

    input = read_input(argc, argv);
    fill_fresh(untouched, 64, 'u');
    EXPECT(is_filled(dropped, 8, 'd') && madvise(dropped, 8 * PAGE, MADV_DONTNEED) == 0);
    check_reservation(reserved);
    check_changes(map_filled(5, 'a'), 1);
    check_changes(changed, 0);
    check_errors();
    if (input.bytes[0] == 'r') { // restoring cannot undo all of these
        check_remapping(map_filled(4, 'm'));
        check_remapping(remapped);
    }
    check_reallocation(large_block());
    check_reallocation(block);
    join(start(check_guard_page, NULL));
    check_small_mappings();
    EXPECT(is_filled(untouched, 64, 'u') && is_filled(dropped, 8, 0));
    printf("%u\n", digest(&input));
}
