#include "runtime/worker.h"

#include <sys/prctl.h>

#include "runtime/client.h"
#include "runtime/delivery.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/server.h"

enum {
    // Asking the kernel about page faults costs a quarter of a run of an empty function. After this
    // many runs without one, for each dirty page, a long batch asks only at its end, and is run
    // again if there was one.
    CALM_RUNS = 256
};

// Where the guest cannot set it by an instruction, it takes a system call that ends the worker.
static uint64_t fs_base(const struct guest *guest)
{
    uint64_t base = 0;
    if (guest->has_fsgsbase)
        __asm__ volatile("rdfsbase %0" : "=r"(base));
    return base;
}

static void take_snapshot(struct thread *thread)
{
    struct guest *guest = thread->guest;
    struct snapshot *snapshot = &guest->snapshot;
    memory_save(guest);
    descriptors_save(guest);
    guest->actions.changed = 0;
    guest->state.renamed = false;
    sys(prctl, PR_GET_NAME, snapshot->name);

    snapshot->state = guest->state;
    snapshot->regs = thread->regs;
    snapshot->resume = thread->resume;
    snapshot->client_state = thread->client_state;
    snapshot->signals = thread->signals;
    snapshot->actions = guest->actions;
    snapshot->fs_base = fs_base(guest);
    vectors_save(&snapshot->vectors);
    guest->heap.floor = guest->heap.open;
    pages_save(&snapshot->pages, guest->heap.floor);
}

// Puts back all but the memory, which may fail, and the vector registers, which collecting the
// counters uses.
static void return_to_snapshot(struct thread *thread)
{
    struct guest *guest = thread->guest;
    const struct snapshot *snapshot = &guest->snapshot;
    descriptors_restore(guest, false);
    signals_restore(thread);
    if (guest->state.umask != snapshot->state.umask)
        sys(umask, snapshot->state.umask);
    if (guest->state.renamed)
        sys(prctl, PR_SET_NAME, snapshot->name);

    guest->state = snapshot->state;
    thread->regs = snapshot->regs;
    thread->resume = snapshot->resume;
    thread->client_state = snapshot->client_state;
    if (fs_base(guest) != snapshot->fs_base)
        __asm__ volatile("wrfsbase %0" : : "r"(snapshot->fs_base));
}

// True if the fuzzer must read the results before another run.
static bool report_run(uint8_t exit_status)
{
    struct results *results = &SHARED->results;
    uint32_t index = atomic_load_explicit(&results->done, memory_order_relaxed);
    bool is_full = index + 1 == SHARED->batch.count || results->notes.wrote_files;
    results->runs[index] = (struct result){.exit_status = exit_status, .notes = results->notes};
    NOTIFY_CLIENTS(end_run, index, &is_full);
    results->notes = (struct run_notes){0};
    // Pairs with the fuzzer's load when it collects the results.
    atomic_store_explicit(&results->done, index + 1, memory_order_release);
    return is_full;
}

static enum page_news find_pages(struct guest *guest)
{
    return pages_update(&guest->snapshot.pages,
                        (struct range){guest->heap.floor, guest->heap.kept});
}

static bool restore_pages(struct guest *guest)
{
    return pages_restore(&guest->snapshot.pages, (struct range){guest->heap.open, HEAP_LIMIT});
}

// For runs that began with no search for pages.
static void settle_doubt(struct guest *guest)
{
    enum page_news news = find_pages(guest);
    if (news == PAGES_SAME) {
        SHARED->results.doubted = 0;
        return;
    }
    heap_reopen(&guest->heap);
    if (news == PAGES_TOO_MANY || !restore_pages(guest))
        sys(exit_group, 0);
}

static long begin_run(struct guest *guest)
{
    NOTIFY_CLIENTS(begin_run);
    input_select(guest, atomic_load(&SHARED->results.done));
    return SYSCALL_AGAIN;
}

long worker_start(struct thread *thread)
{
    struct guest *guest = thread->guest;
    take_snapshot(thread);
    server_fork_workers(&guest->snapshot.inherited);

    guest->running = true;
    guest->awaits_program = false; // a loader that reads the input is itself what is fuzzed
    guest->irreversible = !SHARED->setup.restore || !guest->entered;
    guest->worker_pid = (int)sys(getpid);
    signals_apply_mask(thread);
    descriptors_restore(guest, true);
    if (!guest->irreversible)
        pages_watch(&guest->snapshot.pages);
    return begin_run(guest);
}

long worker_exit(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    bool failed_to_load = !guest->entered && range_holds(guest->loader, thread->regs.rcx);
    if (!guest->running && !failed_to_load)
        return worker_start(thread);
    delivery_note_exit(thread);
    if (!guest->running || guest->irreversible || thread->step)
        return forward(call);
    struct results *results = &SHARED->results;
    const struct pages *pages = &guest->snapshot.pages;
    bool is_calm =
        SHARED->batch.count > BATCH_MAX_INPUTS && pages->calm_runs > CALM_RUNS * pages->dirty_count;
    memory_restore(guest);
    heap_trim(&guest->heap);
    if ((!is_calm && find_pages(guest) == PAGES_TOO_MANY) || !restore_pages(guest))
        return forward(call);
    if (is_calm && !results->doubted)
        results->doubted = results->done + 1;

    return_to_snapshot(thread);
    bool is_full = report_run((uint8_t)call->arg[0]);
    if (is_full && is_calm)
        settle_doubt(guest);
    heap_close(&guest->heap);
    if (is_full)
        fuzzer_ask((struct question){.kind = CALL_IDLE});
    vectors_restore(&guest->snapshot.vectors);
    return begin_run(guest);
}
