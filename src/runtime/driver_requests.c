#include "runtime/driver_requests.h"

#include "abi/driver.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"

static long enter(struct guest *guest)
{
    guest->entered =
        !fuzzer_ask((struct question){CALL_ENTRY_POINT, .arguments = {guest->preloaded}});
    if (guest->entered)
        return 0;
    guest->preloaded++;
    return (long)SHARED->setup.preload;
}

// Unlike open, this leaves the snapshot to the first read.
static long open_input(struct guest *guest)
{
    if (guest->state.descriptors.input_on_disk || !descriptors_have_room(guest, 1))
        return 0;
    return descriptors_add(guest, (struct file){.kind = FILE_INPUT}) + 1;
}

long driver_requests_serve(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (SHARED->setup.input_route != INPUT_BY_DRIVER)
        return -ENOSYS;
    switch (call->arg[0]) {
    case DRIVER_HOOK:
        guest->hook_stub = call->arg[2];
        fuzzer_ask((struct question){CALL_HOOK, .arguments = {call->arg[1]}});
        return 1;
    case DRIVER_ENTER:
        return enter(guest);
    case DRIVER_OPEN_INPUT:
        return open_input(guest);
    case DRIVER_GIVE_UP:
        give_up_saying((const char *)call->arg[1]);
    default:
        return -ENOSYS;
    }
}

void driver_requests_follow_hook(struct thread *thread)
{
    uint64_t stub = atomic_exchange(&thread->guest->hook_stub, 0);
    if (stub)
        thread_jump(thread, stub);
}
