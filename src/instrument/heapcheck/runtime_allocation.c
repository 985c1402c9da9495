// A call that cannot be served goes on into the real function, with a size that is sure to fail
// there. That sets errno as the guest's libc would.
#include <sys/mman.h>

#include "instrument/heapcheck/runtime_checker.h"
#include "runtime/client.h"
#include "runtime/guest.h"
#include "runtime/lock.h"

#define IMPOSSIBLE_SIZE (UINT64_C(1) << 62) // and not negative, should it come back here

enum {
    OPERATOR_DEPTH = 3 // calls, from a nothrow new[] to malloc
};

// The entry for the giant that starts at `start`; for 0, a free entry. NULL if there is none.
static struct giant *find_giant(uint64_t start)
{
    for (size_t i = 0; i < MAX_GIANTS; i++)
        if (CHECKER->giants[i].start == start)
            return &CHECKER->giants[i];
    return NULL;
}

static uint64_t map_giant(struct thread *thread, uint64_t size, uint64_t alignment)
{
    struct giant *giant = find_giant(0);
    uint64_t length;
    if (!giant || __builtin_add_overflow(size, alignment, &length))
        return 0;
    long address = memory_map_private(thread->guest, length);
    if (address < 0)
        return 0;
    uint64_t at = (uint64_t)address;
    *giant = (struct giant){(at + alignment - 1) & -alignment, size, {at, at + length}};
    return giant->start;
}

// Which of C++'s operators the call is for, as CALLEE_*. They call one another, or jump.
static uint8_t operator_of(struct heap_event event)
{
    const struct call_record *record = innermost_call(event.thread);
    uint8_t callee = record->callee;
    for (int i = 0; i < OPERATOR_DEPTH; i++) {
        record = call_record_step(record, -1);
        if (!(record->callee & CALLEE_OPERATOR))
            break;
        callee |= record->callee;
    }
    return callee & (CALLEE_OPERATOR | CALLEE_ARRAY);
}

static void check_size(struct heap_event event, uint64_t size)
{
    if (size > INT64_MAX)
        heap_note(event, &(struct misuse){HEAP_NEGATIVE_SIZE, .object = {0, size}});
}

static uint64_t allocate(struct heap_event event, uint64_t size, uint64_t alignment)
{
    struct arena *arena = &CHECKER->arena;
    // We cannot know whether the user's allocator promises zeros.
    bool zeroed = event.query.action == ACTION_CALLOC || (event.query.flags & QUERY_NAMED);
    struct heap_block *block = arena_take(arena, size, alignment, zeroed);
    if (!block)
        return map_giant(event.thread, size, alignment);
    if (!event.thread->guest->running)
        arena->floor = arena->top;
    block->maker = operator_of(event);
    heap_backtrace(event, block->allocated, BLOCK_FRAMES);
    NOTIFY_CLIENTS(provided, block_start(block), size, zeroed);
    return block_start(block);
}

// False unless `pointer` is a block in use.
static bool measure(uint64_t pointer, uint64_t *size)
{
    const struct heap_block *block = arena_block_at(pointer);
    const struct giant *giant = block || !pointer ? NULL : find_giant(pointer);
    *size = block ? block->size : giant ? giant->size : 0;
    return block ? !block->is_freed : giant != NULL;
}

static void release(struct heap_event event, uint64_t pointer)
{
    struct heap_block *block = arena_block_at(pointer);
    if (block) {
        if (HEAP_SHARED->pairs_operators && block->maker != operator_of(event))
            heap_note(event,
                      &(struct misuse){HEAP_MISMATCHED_FREE, {pointer, pointer}, .block = block});
        heap_backtrace(event, block->freed, BLOCK_FRAMES);
        arena_release(&CHECKER->arena, block);
        return;
    }
    struct giant *giant = find_giant(pointer);
    memory_unmap_private(event.thread, giant->mapping);
    giant->start = 0;
}

// Each of these gives true and sets rax, or leaves the call to the real function.

static bool serve_malloc(struct heap_event event, uint64_t *size, uint64_t alignment)
{
    check_size(event, *size);
    uint64_t pointer = allocate(event, *size, alignment);
    if (pointer)
        event.thread->regs.rax = pointer;
    else
        *size = IMPOSSIBLE_SIZE;
    return pointer;
}

static bool serve_calloc(struct heap_event event)
{
    struct registers *regs = &event.thread->regs;
    check_size(event, larger(regs->rdi, regs->rsi));
    if (__builtin_mul_overflow(regs->rdi, regs->rsi, &regs->rsi) || regs->rsi > INT64_MAX)
        regs->rsi = IMPOSSIBLE_SIZE;
    regs->rdi = 1;
    return serve_malloc(event, &regs->rsi, BLOCK_ALIGNMENT);
}

// As glibc does, this rounds an odd alignment up.
static bool serve_memalign(struct heap_event event)
{
    struct registers *regs = &event.thread->regs;
    uint64_t alignment = BLOCK_ALIGNMENT;
    while (alignment && alignment < regs->rdi)
        alignment *= 2;
    return alignment && serve_malloc(event, &regs->rsi, alignment);
}

static bool serve_posix_memalign(struct heap_event event)
{
    struct registers *regs = &event.thread->regs;
    uint64_t alignment = regs->rsi;
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return false;
    heap_check_range(event, regs->rdi, sizeof(void *), true);
    if (!serve_malloc(event, &regs->rdx, alignment < BLOCK_ALIGNMENT ? BLOCK_ALIGNMENT : alignment))
        return false;
    if (copy_out(regs->rdi, &regs->rax, sizeof regs->rax))
        signals_die(event.thread, SIGSEGV);
    NOTIFY_CLIENTS(provided, regs->rdi, sizeof regs->rax, true);
    regs->rax = 0;
    return true;
}

// False for a block that a foreign allocator may have made behind our back.
static bool check_freeable(struct heap_event event, uint64_t pointer, uint64_t *size)
{
    if (measure(pointer, size))
        return true;
    if ((event.query.flags & QUERY_FOREIGN) && !in_arena(pointer))
        return false;
    const struct heap_block *block = arena_block_at(pointer);
    enum heap_fault_kind kind = block ? HEAP_DOUBLE_FREE : HEAP_INVALID_FREE;
    if (!block && in_arena(pointer))
        block = arena_block_near(&CHECKER->arena, pointer);
    heap_report(event, &(struct misuse){kind, {pointer, pointer}, .block = block});
}

static bool serve_free(struct heap_event event)
{
    uint64_t pointer = event.thread->regs.rdi, size;
    if (pointer && !check_freeable(event, pointer, &size))
        return false;
    if (pointer)
        release(event, pointer);
    return true;
}

static bool differ(const uint64_t *one, const uint64_t *other)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < PAGE_BYTES / sizeof bits; i++)
        bits |= one[i] ^ other[i];
    return bits != 0;
}

// Natively, the pages of a vast block take no memory until they are written, even if it moves.
static void copy_sparsely(uint64_t to, uint64_t from, uint64_t size)
{
    for (; size >= PAGE_BYTES; to += PAGE_BYTES, from += PAGE_BYTES, size -= PAGE_BYTES)
        if (differ((const uint64_t *)to, (const uint64_t *)from))
            memcpy((void *)to, (const void *)from, PAGE_BYTES);
    memcpy((void *)to, (const void *)from, size);
}

// The block always moves, so that any pointer kept to the old one shows.
static bool serve_realloc(struct heap_event event)
{
    struct registers *regs = &event.thread->regs;
    uint64_t old = regs->rdi, size;
    if (!old)
        return serve_malloc(event, &regs->rsi, BLOCK_ALIGNMENT);
    if (!check_freeable(event, old, &size))
        return false;
    regs->rdi = regs->rax = 0;
    if (regs->rsi && !serve_malloc(event, &regs->rsi, BLOCK_ALIGNMENT))
        return false;
    if (regs->rax)
        copy_sparsely(regs->rax, old, smaller(size, regs->rsi));
    NOTIFY_CLIENTS(moved, event.thread, regs->rax, old, smaller(size, regs->rsi));
    release(event, old);
    return true;
}

static bool serve(struct heap_event event)
{
    struct registers *regs = &event.thread->regs;
    switch (event.query.action) {
    case ACTION_MALLOC:
        return serve_malloc(event, &regs->rdi, BLOCK_ALIGNMENT);
    case ACTION_CALLOC:
        return serve_calloc(event);
    case ACTION_REALLOC:
        return serve_realloc(event);
    case ACTION_FREE:
        return serve_free(event);
    case ACTION_MEMALIGN:
        return serve_memalign(event);
    case ACTION_POSIX_MEMALIGN:
        return serve_posix_memalign(event);
    case ACTION_PVALLOC:
        regs->rdi = page_up(regs->rdi) < regs->rdi ? IMPOSSIBLE_SIZE : page_up(regs->rdi);
        return serve_malloc(event, &regs->rdi, PAGE_BYTES);
    case ACTION_VALLOC:
        return serve_malloc(event, &regs->rdi, PAGE_BYTES);
    default: // ACTION_USABLE_SIZE
        return measure(regs->rdi, &regs->rax) || in_arena(regs->rdi);
    }
}

// Moves the arguments to where libc's function has them, and back. A compiler that has seen the
// function may count on any register that it leaves alone.
static bool serve_named(struct heap_event event)
{
    struct registers *regs = &event.thread->regs, given = *regs;
    const uint64_t arguments[] = {given.rdi, given.rsi, given.rdx, given.rcx, given.r8, given.r9};
    regs->rdi = arguments[event.query.size >> 4];
    regs->rsi = arguments[event.query.size & 15];
    bool served = serve(event);
    if (served)
        given.rax = regs->rax;
    *regs = given;
    return served;
}

void heap_serve_allocation(struct heap_event event)
{
    struct thread *thread = event.thread;
    bool takes_two = event.query.action == ACTION_CALLOC || event.query.action == ACTION_REALLOC;
    NOTIFY_CLIENTS(standing_in, thread, event.query.place,
                   event.query.flags & QUERY_NAMED ? 0 : 1 + takes_two);
    lock(&CHECKER->lock);
    bool served = event.query.flags & QUERY_NAMED ? serve_named(event) : serve(event);
    unlock(&CHECKER->lock);
    if (!served)
        return;
    uint64_t return_address = *(const uint64_t *)thread->regs.rsp;
    thread->regs.rsp += sizeof return_address;
    heap_unmark_call(innermost_call(thread));
    thread->client_state = call_record_step(innermost_call(thread), -1);
    thread_jump(thread, return_address);
}
