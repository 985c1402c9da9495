#include "runtime/worker.h"

#include <sys/prctl.h>

#include "runtime/client.h"
#include "runtime/daemon.h"
#include "runtime/delivery.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/server.h"

enum {
    // Asking the kernel about page faults costs a quarter of a run of an empty function. After this
    // many runs without one, for each dirty page, a long batch asks only at its end, and is run
    // again if there was one.
    CALM_RUNS = 256,
    // That other threads get before the snapshot, so that no run repeats their start-up.
    MAX_TURNS_TO_SETTLE = 512,
};

static void take_snapshot(struct thread *thread)
{
    struct guest *guest = thread->guest;
    struct snapshot *snapshot = &guest->snapshot;
    memory_save(guest);
    descriptors_save(guest);
    guest->actions.changed = 0;
    guest->state.renamed = guest->state.has_moved = false;
    guest->state.scheduler.idle = (struct idleness){0};
    guest->state.clock.looks = 0;
    sys(getcwd, snapshot->directory, sizeof snapshot->directory);

    snapshot->state = guest->state;
    snapshot->task = thread->task;
    snapshot->ticks = thread->ticks;
    snapshot->has_ticks = SHARED->cache.has_ticks;
    snapshot->actions = guest->actions;
    thread_save(thread, &snapshot->thread);
    vectors_plan(&snapshot->vector_plan, &snapshot->thread.vectors);
    guest->heap.floor = guest->heap.open;
    // The checker's shadows take long to search, which is wasted on the one run of `run`.
    bool is_only_run = SHARED->setup.show_output && !SHARED->setup.favours_speed;
    if (SHARED->setup.restore || !is_only_run)
        pages_save(&snapshot->pages, guest->heap.floor);
}

void worker_leave_old_code(struct guest *guest)
{
    struct saved_thread *saved = &guest->snapshot.thread;
    saved->spill = saved->target = saved->regs.rcx;
    saved->resume = SHARED->cache.dispatcher;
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
        sys(prctl, PR_SET_NAME, snapshot->state.main_task.name);
    if (guest->state.has_moved)
        sys(chdir, snapshot->directory);

    const struct descriptors *saved = &snapshot->state.descriptors;
    memcpy(&guest->state, &snapshot->state,
           (size_t)((const char *)(saved->files + saved->file_count) -
                    (const char *)&snapshot->state));
    thread->task = snapshot->task;
    thread->ticks = snapshot->ticks;
    thread_load_registers(thread, &snapshot->thread);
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
    return pages_update(&guest->snapshot.pages, guest->heap.kept);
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
    NOTIFY_CLIENTS(begin_run, &guest->main_thread);
    slowdowns_begin_run(guest);
    session_begin_run(guest);
    input_select(guest, atomic_load(&SHARED->results.done));
    if (guest->state.clock.skipped)
        clock_skip(guest, 0);
    SHARED->results.notes.had_threads = guest->state.scheduler.first->next != NULL;
    return SYSCALL_AGAIN;
}

long worker_start(struct thread *thread)
{
    struct guest *guest = thread->guest;
    daemon_note_other_work(guest);
    if (scheduler_has_choice(thread) && guest->turns_to_settle++ < MAX_TURNS_TO_SETTLE)
        return scheduler_pass(thread, true);
    return worker_start_now(thread);
}

long worker_start_now(struct thread *thread)
{
    struct guest *guest = thread->guest;
    daemon_note_other_work(guest);
    slowdowns_note_snapshot(thread);
    take_snapshot(thread);
    uint64_t forked_at = server_fork_workers(&guest->snapshot.inherited);

    guest->running = true;
    guest->awaits_program = false; // a loader that reads the input is itself what is fuzzed
    guest->irreversible = !SHARED->setup.restore;
    guest->worker_pid = (int)sys(getpid);
    signals_apply_mask(thread);
    if (!guest->entered || !guest->snapshot.pages.usable)
        slowdowns_need_fork(guest, guest->entered ? SLOWDOWN_VAST_MEMORY : SLOWDOWN_CONSTRUCTOR);
    if (SHARED->cache.has_ticks != guest->snapshot.has_ticks) {
        worker_leave_old_code(guest);
        thread_load_registers(thread, &guest->snapshot.thread);
    }
    descriptors_restore(guest, true);
    if (!guest->irreversible)
        pages_watch(&guest->snapshot.pages);
    guest->timing.start_time = clock_of_kernel(CLOCK_MONOTONIC) - forked_at;
    return begin_run(guest);
}

static long end_worker(const struct guest *guest, const struct syscall *call)
{
    if (call->number == __NR_exit_group || !kernel_has_taken_over(guest))
        slowdowns_note_exit(guest);
    return forward(call);
}

long worker_exit(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    bool failed_to_load = !guest->entered && range_holds(guest->loader, thread->regs.rcx);
    daemon_note_exit(guest, (uint8_t)call->arg[0]);
    if (!guest->running && !failed_to_load)
        return worker_start_now(thread);
    delivery_note_exit(thread);
    if (!guest->running || guest->irreversible || thread->step)
        return end_worker(guest, call);
    struct results *results = &SHARED->results;
    const struct pages *pages = &guest->snapshot.pages;
    bool is_calm =
        SHARED->batch.count > BATCH_MAX_INPUTS && pages->calm_runs > CALM_RUNS * pages->dirty_count;
    memory_restore(guest);
    heap_trim(&guest->heap);
    if (!is_calm && find_pages(guest) == PAGES_TOO_MANY)
        slowdowns_need_fork(guest, SLOWDOWN_MEMORY);
    if (guest->irreversible || !restore_pages(guest))
        return end_worker(guest, call);
    if (is_calm && !results->doubted)
        results->doubted = results->done + 1;

    return_to_snapshot(thread);
    bool is_full = report_run((uint8_t)call->arg[0]);
    if (is_full && is_calm)
        settle_doubt(guest);
    heap_close(&guest->heap);
    reserved_reset(guest);
    if (is_full)
        fuzzer_ask((struct question){.kind = CALL_IDLE});
    vectors_restore(&guest->snapshot.thread.vectors, &guest->snapshot.vector_plan);
    return begin_run(guest);
}
