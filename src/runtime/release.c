#include "runtime/release.h"

#include "runtime/guest.h"
#include "runtime/kernel_tasks.h"
#include "runtime/slowdowns.h"

void release_to_kernel(struct guest *guest)
{
    if (kernel_has_taken_over(guest))
        return;
    struct thread *thread = &guest->main_thread;
    uint64_t all = ~FAULT_SIGNALS;
    sys(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    slowdowns_need_fork(guest, SLOWDOWN_CALL);
    reserved_abandon(guest);
    shared_memory_release(guest);
    clock_release(guest);
    descriptors_release(guest);

    signals_release(thread);
    if (network_is_emulated())
        session_release(guest);
    kernel_tasks_make_real(thread);
    timers_release(guest);
    pending_release(guest);
    kernel_tasks_let_go(guest);
    if (!thread->step)
        signals_apply_mask(thread);
}
