// The heap checker's half in the target.
#include <sys/mman.h>

#include "instrument/heapcheck/runtime_checker.h"
#include "runtime/client.h"
#include "runtime/fuzzer.h"
#include "runtime/lock.h"

enum {
    VECTOR_BYTES = 16
};

static void start(struct thread *thread)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    must(sys(mmap, SHADOW_BASE, CHECKER_SPAN, PROT_READ | PROT_WRITE, flags, -1),
         "reserve 4 GiB of addresses for the heap checker");
    must(sys(mmap, STACK_FILTER, STACK_FILTER_BYTES, PROT_READ | PROT_WRITE, flags, -1),
         "map the checker's filter for the stack");
    thread->client_state = (struct call_record *)CHECKER->main_calls;
}

static void adopt(uint8_t *room, void **state)
{
    _Static_assert(CLIENT_ROOM_BYTES >= 2 * CALL_RING_BYTES, "it holds an aligned ring");
    struct call_record *first = (struct call_record *)(room + -(uint64_t)room % CALL_RING_BYTES);
    *first = *call_record_step(first, -1) = (struct call_record){0};
    *state = first;
}

// So that the child finds the allocator at rest.
static void before_clone(bool forks)
{
    if (forks)
        lock(&CHECKER->lock);
}

static void after_fork(void)
{
    unlock(&CHECKER->lock);
}

static void enter_handler(struct thread *thread, uint64_t stack, uint64_t place)
{
    thread->client_state = call_record_step(innermost_call(thread), 1);
    *innermost_call(thread) = (struct call_record){stack, heap_place(place), .unchecked = true};
}

bool heap_is_misuse(struct heap_event event, struct misuse *misuse)
{
    struct range access = misuse->access;
    if (!in_arena(access.start))
        return heap_is_stack_misuse(event, misuse) || heap_is_global_misuse(event, misuse);
    uint64_t culprit =
        arena_first_poisoned(&CHECKER->arena, access.start, access.end - access.start);
    if (!culprit)
        return false;
    const struct heap_block *block = misuse->block = arena_block_near(&CHECKER->arena, culprit);
    bool is_within = block && culprit - block_start(block) < block->size;
    misuse->kind = is_within ? HEAP_USE_AFTER_FREE : HEAP_OVERFLOW;
    return true;
}

// Instructions.

static bool is_partly_open(uint64_t address, uint64_t size)
{
    for (uint64_t i = 0; i < size; i++)
        if (!is_poisoned(address + i))
            return true;
    return false;
}

static void check_masked(struct heap_event event, uint64_t address, bool writes)
{
    uint64_t mask = event.thread->client_temp, width = event.query.element;
    for (uint64_t i = 0, packed = 0; i < event.query.size / width; i++) {
        uint64_t bit = event.query.action == ACTION_BY_SIGNS ? (i + 1) * width - 1 : i;
        if (mask >> bit & 1)
            heap_check_range(event,
                             address + (event.query.action == ACTION_PACKED ? packed++ : i) * width,
                             width, writes);
    }
}

static void check_access(struct heap_event event)
{
    uint64_t address = event.thread->target, size = event.query.size;
    bool writes = event.query.flags & QUERY_WRITES;
    if (!writes && (innermost_call(event.thread)->callee & CALLEE_VOUCHED))
        return;
    // Without red zones there is no telling how far a vector may rightly reach.
    if (!writes && size >= VECTOR_BYTES && !in_arena(address))
        return;
    if (!is_single_access(event))
        check_masked(event, address, writes);
    else if (!(event.query.flags & QUERY_LENIENT) || address % size || !in_arena(address) ||
             !is_partly_open(address, size))
        heap_check_range(event, address, size, writes);
}

static void check_stride(struct heap_event event, uint64_t address, bool writes)
{
    const struct registers *regs = &event.thread->regs;
    uint64_t width = event.query.element, size = smaller(regs->rcx, ARENA_BYTES) * width;
    if (regs->flags & DIRECTION_FLAG) {
        size = smaller(size, address + width - (in_arena(address) ? ARENA_BASE : 0));
        address = address + width - size;
    }
    heap_check_range(event, address, size, writes);
}

static void check_comparison(struct heap_event event)
{
    const struct registers *regs = &event.thread->regs;
    uint8_t action = event.query.action, width = event.query.element;
    bool scans = action == ACTION_REPE_SCAS || action == ACTION_REPNE_SCAS;
    bool while_equal = action == ACTION_REPE_SCAS || action == ACTION_REPE_CMPS;
    uint64_t step = regs->flags & DIRECTION_FLAG ? -(uint64_t)width : width;
    if (!in_arena(regs->rdi) && (scans || !in_arena(regs->rsi)))
        return;
    for (uint64_t i = 0; i < regs->rcx; i++) {
        uint64_t wanted = scans ? regs->rax & (UINT64_MAX >> (64 - 8 * width))
                                : heap_read(event, regs->rsi, regs->rsi + i * step);
        if ((heap_read(event, regs->rdi, regs->rdi + i * step) == wanted) != while_equal)
            return;
    }
}

static void check_repeat(struct heap_event event)
{
    uint8_t action = event.query.action;
    if (action == ACTION_REP_MOVS || action == ACTION_REP_LODS)
        check_stride(event, event.thread->regs.rsi, false);
    if (action == ACTION_REP_MOVS || action == ACTION_REP_STOS)
        check_stride(event, event.thread->regs.rdi, true);
    if (action >= ACTION_REPE_CMPS)
        check_comparison(event);
}

static void serve(struct thread *thread)
{
    struct heap_event event = {thread, {.bits = thread->regs.rcx}};
    thread->regs.rcx = thread->spill;
    if (event.query.action == ACTION_MARK_CALL)
        innermost_call(thread)->callee |= event.query.flags;
    else if (event.query.action >= ACTION_MEMCPY)
        heap_check_strings(event);
    else if (event.query.action >= ACTION_MALLOC)
        heap_serve_allocation(event);
    else if (event.query.action >= ACTION_EPILOGUE)
        heap_check_frame(event);
    else if (event.query.action >= ACTION_REP_MOVS)
        check_repeat(event);
    else
        check_access(event);
}

const struct runtime_client heapcheck_runtime = {
    .start = start,
    .serve = serve,
    .after_syscall = heap_check_syscall,
    .before_clone = before_clone,
    .after_fork = after_fork,
    .adopt = adopt,
    .enter_handler = enter_handler,
};
