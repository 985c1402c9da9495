#include "crash_handler/sampler.h"

#include <sys/mman.h>
#include <time.h>

#include "crash_handler/crash_handler.h"
#include "crash_handler/traps.h"
#include "runtime/bare.h"

enum {
    INTERVAL_BYTES = 16 << 20, // between samples, on average: some 128 at the memory limit
    BLOCK_OVERHEAD = 16,       // bytes that an allocator adds, roughly
    TICK_NS = 40000000,        // of CPU time, in which a core fills some 100 MB
    MEASURED_PAGES = 64,       // of one block, evenly spread
};

// Threads may race for these, which at worst loses a sample.
static struct {
    struct crash_dump *dump;
    struct samples *samples;          // NULL unless we sample
    uint64_t addresses[SAMPLE_SLOTS]; // of this process's blocks; others share the slots
    uint64_t bytes_left, draws, heap_end;
    long timed_pid;
} sampler;

static uint64_t spread(uint64_t number)
{
    return number * 0x9e3779b97f4a7c15 >> 32;
}

static size_t slot_of(uint64_t address)
{
    return spread(address) % SAMPLE_SLOTS;
}

void sampler_open(struct crash_dump *dump)
{
    long mapped = sys(mmap, NULL, sizeof *sampler.samples, PROT_READ | PROT_WRITE, MAP_SHARED,
                      CRASH_HANDLER_FD, SAMPLES_OFFSET);
    sampler.dump = dump;
    sampler.samples = mapped < 0 ? NULL : (struct samples *)mapped;
    sampler.bytes_left = INTERVAL_BYTES;
}

bool sampler_wants(uint64_t size)
{
    if (!sampler.samples || size >= INTERVAL_BYTES)
        return sampler.samples;
    size += BLOCK_OVERHEAD;
    uint64_t left = sampler.bytes_left;
    // An even step could fall in with the turns of the target's loop.
    if (size >= left)
        left += INTERVAL_BYTES / 2 + spread(++sampler.draws) % INTERVAL_BYTES;
    bool wanted = left != sampler.bytes_left;
    sampler.bytes_left = left > size ? left - size : 0;
    return wanted;
}

// A child does not inherit its parent's timer.
static void start_timer(void)
{
    struct sigevent event = {
        .sigev_value.sival_int = OUR_MARK, .sigev_signo = SIGSYS, .sigev_notify = SIGEV_SIGNAL};
    struct itimerspec period = {{0, TICK_NS}, {0, TICK_NS}};
    int timer = 0;
    sampler.timed_pid = sys(getpid);
    crash_handler_copy_maps(sampler.dump);
    if (sys(timer_create, CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0)
        sys(timer_settime, timer, 0, &period, NULL);
}

void sampler_add(uint64_t address, uint64_t size, const greg_t *registers)
{
    size_t slot = slot_of(address);
    struct sample *sample = &sampler.samples->slots[slot];
    uint64_t weight = size > INTERVAL_BYTES ? size : INTERVAL_BYTES;
    if (sample->weight > weight)
        return;
    if (sampler.timed_pid != sys(getpid))
        start_timer();
    sample->weight = 0;
    sampler.addresses[slot] = sample->address = address;
    sample->size = size;
    memcpy(sample->registers, registers, sizeof sample->registers);
    sample->stack_size = crash_handler_copy(sampler.samples->stacks[slot],
                                            (uint64_t)registers[REG_RSP], SAMPLE_STACK_BYTES);
    sample->weight = sample->loaded = weight;
}

void sampler_forget(uint64_t address)
{
    size_t slot = slot_of(address);
    if (!address || sampler.addresses[slot] != address)
        return;
    sampler.addresses[slot] = 0;
    sampler.samples->slots[slot].weight = 0;
}

void sampler_trap_calls(void)
{
    if (!sampler.samples)
        return;
    sampler.heap_end = (uint64_t)sys(brk, 0);
    traps_add_anonymous_mmap();
    traps_add(__NR_mremap);
    traps_add(__NR_munmap);
    traps_add(__NR_brk);
}

static void move_heap_end(uint64_t end, const greg_t *registers)
{
    uint64_t old_end = sampler.heap_end;
    sampler.heap_end = end;
    if (end > old_end && sampler_wants(end - old_end))
        sampler_add(old_end, end - old_end, registers);
    for (size_t slot = 0; end < old_end && slot < SAMPLE_SLOTS; slot++)
        if (range_holds((struct range){end, old_end}, sampler.addresses[slot]))
            sampler_forget(sampler.addresses[slot]);
}

long sampler_serve(int call, const greg_t *registers)
{
    bool maps = call == __NR_mmap; // it has no use for its descriptor, but checks its offset
    long result =
        raw_syscall(call, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                    registers[REG_R10], maps ? OUR_MARK : registers[REG_R8], maps ? 0 : OUR_MARK);
    if (result < 0 || !sampler.samples)
        return result;
    uint64_t size = (uint64_t)registers[maps ? REG_RSI : REG_RDX];
    if (call == __NR_brk)
        move_heap_end((uint64_t)result, registers);
    else
        sampler_forget((uint64_t)registers[REG_RDI]);
    if ((maps || call == __NR_mremap) && sampler_wants(size))
        sampler_add((uint64_t)result, size, registers);
    return result;
}

// Pages that were never touched take no memory. A vast block is filled from its start.
static void measure(struct sample *sample)
{
    const uint64_t vast = 1ULL << 32;
    uint64_t pages = smaller(sample->size, vast) / PAGE_BYTES, present = 0;
    uint64_t probes = smaller(pages, MEASURED_PAGES);
    for (uint64_t i = 0; i < probes; i++) {
        uint8_t state = 0;
        sys(mincore, page_up(sample->address) + i * pages / probes * PAGE_BYTES, 1, &state);
        present += state & 1;
    }
    if (probes)
        sample->loaded = smaller(sample->weight, vast) / probes * present;
}

// Its call has not returned, and it goes by an address on the caller's stack.
static bool is_pending(const struct sample *sample)
{
    return (uint64_t)sample->registers[REG_RSP] - sample->address < PAGE_BYTES;
}

bool sampler_take_tick(const siginfo_t *info)
{
    if (!sampler.samples || info->si_signo != SIGSYS || info->si_code != SI_TIMER ||
        info->si_value.sival_int != OUR_MARK)
        return false;
    for (size_t slot = 0; slot < SAMPLE_SLOTS; slot++)
        if (sampler.addresses[slot] && !is_pending(&sampler.samples->slots[slot]))
            measure(&sampler.samples->slots[slot]);
    crash_handler_copy_maps(sampler.dump); // libraries may have come since
    return true;
}
