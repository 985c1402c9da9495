// Each basic block of each function on the stack gets a breakpoint, which goes when it is hit. A
// function with hits is still at work. The head of its loop dominates the rest, and so is the block
// with a hit that lies nearest to the function's entry.
#include "triage/loop_search.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sandbox/process_tree.h"

enum {
    WINDOW_MICROS = 40000,    // of CPU time, within which a loop must turn
    WAITING_MICROS = 160000,  // in all, if the thread is then waiting
    LONGEST_MICROS = 4000000, // in all, on a busy machine
    POLL_MICROS = 100,
    INT3 = 0xcc,
};

struct watched_function {
    const struct cfg *cfg;
    const struct function *function;
    uint64_t bias;
};

struct breakpoint {
    uint64_t address;
    uint8_t original;
    bool is_set, was_hit;
};

struct search {
    struct tracee *tracee;
    struct traced_thread *thread;
    struct watched_function functions[CRASHED_PROCESS_MAX_CALLS]; // outermost first
    size_t function_count;
    struct breakpoint *breakpoints;
    size_t count, capacity;
    struct map by_address;
};

// Breakpoints.

static struct breakpoint *breakpoint_at(const struct search *search, uint64_t address)
{
    uint32_t index = map_get(&search->by_address, address, 0);
    return index == MAP_ABSENT ? NULL : &search->breakpoints[index];
}

static void set(const struct search *search, struct breakpoint *breakpoint)
{
    breakpoint->is_set = tracee_write(search->tracee, breakpoint->address, &(uint8_t){INT3}, 1);
}

static void clear(const struct search *search, struct breakpoint *breakpoint)
{
    if (breakpoint->is_set)
        tracee_write(search->tracee, breakpoint->address, &breakpoint->original, 1);
    breakpoint->is_set = false;
}

static void add_breakpoint(struct search *search, uint64_t address)
{
    struct breakpoint breakpoint = {.address = address};
    if (!tracee_read(search->tracee, address, &breakpoint.original, 1))
        return;
    set(search, &breakpoint);
    map_put(&search->by_address, address, 0, (uint32_t)search->count);
    RESERVE(search->breakpoints, search->capacity, search->count + 1);
    search->breakpoints[search->count++] = breakpoint;
}

// If the thread has stopped at one, takes that away and puts the thread back before it.
static bool take_hit(const struct search *search)
{
    struct thread_state state;
    struct breakpoint *hit =
        search->thread->has_trapped && traced_thread_read(search->thread, &state)
            ? breakpoint_at(search, (uint64_t)state.registers[REG_RIP] - 1)
            : NULL;
    if (!hit || !hit->is_set)
        return false;
    clear(search, hit);
    traced_thread_jump(search->thread, hit->address);
    return hit->was_hit = true;
}

// Running.

static uint64_t cpu_micros(pid_t pid)
{
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

// Leaves the thread stopped, or gone. True if that is at a breakpoint.
static bool run_window(const struct search *search, bool ends_at_hit)
{
    struct traced_thread *thread = search->thread;
    pid_t pid = search->tracee->pid;
    uint64_t began = clock_micros(), began_cpu = cpu_micros(pid);
    while (!thread->is_gone) {
        if (thread->is_stopped)
            traced_thread_resume(thread);
        usleep(POLL_MICROS);
        tracee_poll(search->tracee);
        if (take_hit(search) && ends_at_hit)
            return true;
        uint64_t elapsed = clock_micros() - began;
        if (cpu_micros(pid) - began_cpu >= WINDOW_MICROS || elapsed >= LONGEST_MICROS ||
            (elapsed >= WAITING_MICROS && !thread->is_stopped && !process_is_running(pid)))
            break;
    }
    tracee_stop(search->tracee);
    return take_hit(search);
}

// Functions.

static void watch_frame(struct search *search, const struct crashed_process *sample, size_t index)
{
    struct code_place place = {sample->calls[index].path,
                               sample->calls[index].address - (index > 0)};
    if (symbols_is_run_time(sample->symbols, place))
        return;
    const struct cfg *cfg = symbols_cfg(sample->symbols, place.path);
    uint32_t block = cfg ? cfg_block_at(cfg, place.address) : NO_BLOCK;
    if (block == NO_BLOCK)
        return;
    const struct function *function = &cfg->functions[cfg->blocks[block].function];
    const struct region *region = sample->regions;
    while (!region->module || region->module->path != place.path)
        region++;
    if (function->stubs ||
        breakpoint_at(search, region->bias + cfg->blocks[function->first_block].address))
        return;
    search->functions[search->function_count++] =
        (struct watched_function){cfg, function, region->bias};
    for (uint32_t i = 0; i < function->block_count; i++)
        add_breakpoint(search, region->bias + cfg->blocks[function->first_block + i].address);
}

// The function's blocks by their distance from its entry, and then those that nothing is known to
// lead to. The caller frees the list.
static uint32_t *blocks_by_distance(const struct cfg *cfg, const struct function *function)
{
    uint32_t *order = allocate(function->block_count, sizeof *order), count = 0;
    bool *is_listed = allocate(function->block_count, sizeof *is_listed);
    for (uint32_t done = 0, root = 0; done < function->block_count; done++) {
        for (; done == count; root++)
            if (!is_listed[root])
                is_listed[order[count++] = root] = true;
        const struct cfg_block *block = &cfg->blocks[function->first_block + order[done]];
        const uint32_t ways[] = {block->next, block->exit == EXIT_CALL ? NO_BLOCK : block->target};
        for (uint32_t i = 0; i < COUNT_OF(ways) + block->case_count; i++) {
            uint32_t way =
                i < COUNT_OF(ways) ? ways[i] : cfg->cases[block->first_case + i - COUNT_OF(ways)];
            uint32_t own = way - function->first_block;
            if (own < function->block_count && !is_listed[own])
                is_listed[order[count++] = own] = true;
        }
    }
    free(is_listed);
    return order;
}

static struct breakpoint *head_of(const struct search *search,
                                  const struct watched_function *watched)
{
    const struct cfg_block *blocks = watched->cfg->blocks + watched->function->first_block;
    uint32_t *order = blocks_by_distance(watched->cfg, watched->function);
    struct breakpoint *head = NULL;
    for (uint32_t i = 0; i < watched->function->block_count && !(head && head->was_hit); i++)
        head = breakpoint_at(search, watched->bias + blocks[order[i]].address);
    free(order);
    return head && head->was_hit ? head : NULL;
}

// A block that was only on the way is not reached again.
static bool is_reached_again(const struct search *search, struct breakpoint *head)
{
    set(search, head);
    bool is_reached = run_window(search, true);
    clear(search, head);
    return is_reached;
}

bool loop_search(struct tracee *tracee, struct traced_thread *thread,
                 const struct crashed_process *sample)
{
    struct search search = {tracee, .thread = thread};
    for (size_t i = sample->call_count; i--;)
        watch_frame(&search, sample, i);
    if (search.count)
        run_window(&search, false);
    for (size_t i = 0; i < search.count; i++)
        clear(&search, &search.breakpoints[i]);

    bool found = false;
    for (size_t i = 0; i < search.function_count && !found; i++) {
        struct breakpoint *head = head_of(&search, &search.functions[i]);
        found = head && is_reached_again(&search, head);
    }
    free(search.breakpoints);
    map_close(&search.by_address);
    return found;
}
