#include "runtime/worker.h"

#include <sys/prctl.h>

#include "runtime/client.h"
#include "runtime/delivery.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/server.h"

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
    if (guest->has_fsgsbase)
        __asm__ volatile("rdfsbase %0" : "=r"(snapshot->fs_base));
    vectors_save(snapshot->vectors);
    pages_save(&snapshot->pages);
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
    if (guest->has_fsgsbase)
        __asm__ volatile("wrfsbase %0" : : "r"(snapshot->fs_base));
}

static void report_run(uint8_t exit_status)
{
    struct results *results = &SHARED->results;
    uint32_t index = atomic_load_explicit(&results->done, memory_order_relaxed);
    bool is_full = index + 1 == SHARED->batch.count || results->notes.wrote_files;
    results->runs[index] = (struct result){.exit_status = exit_status, .notes = results->notes};
    NOTIFY_CLIENTS(end_run, index, &is_full);
    results->notes = (struct run_notes){0};
    // Pairs with the fuzzer's load when it collects the results.
    atomic_store_explicit(&results->done, index + 1, memory_order_release);

    if (is_full)
        fuzzer_ask((struct question){.kind = CALL_IDLE});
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
    memory_restore(guest);
    if (!pages_restore(&guest->snapshot.pages))
        return forward(call);

    return_to_snapshot(thread);
    report_run((uint8_t)call->arg[0]);
    vectors_load(guest->snapshot.vectors);
    return begin_run(guest);
}
