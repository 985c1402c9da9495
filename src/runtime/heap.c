#include "runtime/heap.h"

#include <sys/mman.h>

#include "runtime/guest.h"

enum {
    KEPT_BYTES = 8 << 20, // past the floor; each search for dirty pages reads through them
    // Zeroing this much costs less than faulting a tenth of it in again.
    ZEROED_BYTES = 512 << 10,
    RECENT_RUNS = 4096,
};

static bool open_up_to(struct heap *heap, uint64_t end)
{
    if (end > heap->kept) {
        if (sys(mmap, heap->kept, end - heap->kept, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1) < 0)
            return false;
        heap->kept = end;
    }
    sys(mprotect, heap->open, end - heap->open, PROT_READ | PROT_WRITE);
    heap->open = end;
    return true;
}

// What the snapshot holds stays open, so that it can be restored.
static void close_from(struct heap *heap, uint64_t start)
{
    start = larger(start, heap->floor);
    if (heap->open > start)
        sys(mprotect, start, heap->open - start, PROT_NONE);
    heap->open = smaller(heap->open, start);
}

static void unmap_from(struct heap *heap, uint64_t start)
{
    if (heap->kept > start)
        sys(munmap, start, heap->kept - start);
    heap->kept = smaller(heap->kept, start);
    heap->open = smaller(heap->open, start);
}

static void shrink(struct heap *heap, uint64_t end, uint64_t old_end)
{
    uint64_t base = larger(end, heap->floor);
    if (!heap->floor || old_end > base + ZEROED_BYTES)
        unmap_from(heap, heap->floor ? base + ZEROED_BYTES : end);
    memset((void *)end, 0, smaller(old_end, heap->open) - end);
    close_from(heap, end);
}

long heap_brk(struct thread *thread, struct syscall *call)
{
    struct heap *heap = &thread->guest->heap;
    uint64_t *brk = &thread->guest->state.brk;
    uint64_t wanted = call->arg[0], end = page_up(wanted);
    if (wanted < HEAP_BASE || end < wanted || end > HEAP_LIMIT ||
        (end > heap->open && !open_up_to(heap, end)))
        return (long)*brk;
    if (end < page_up(*brk))
        shrink(heap, end, page_up(*brk));
    heap->peak = larger(end, heap->peak);
    *brk = wanted;
    return (long)wanted;
}

void heap_trim(struct heap *heap)
{
    unmap_from(heap, heap->floor + KEPT_BYTES);
}

void heap_reopen(struct heap *heap)
{
    open_up_to(heap, heap->kept);
}

void heap_close(struct heap *heap)
{
    if (heap->runs++ % RECENT_RUNS == 0 || heap->peak < heap->least_peak)
        heap->least_peak = heap->peak;
    heap->peak = 0;
    close_from(heap, SHARED->setup.favours_speed ? heap->least_peak : 0);
}
