#include "runtime/futexes.h"

#include <limits.h>
#include <linux/futex.h>
#include <time.h>

#include "runtime/guest.h"

enum {
    CONTENDED_LOCK = 2, // the value on which glibc's and Rust's mutexes wait
};

static struct task *longest_waiter(struct guest *guest, uint64_t address, uint32_t bits)
{
    struct task *found = NULL;
    FOR_EACH_TASK (task, guest)
        if (task->wait.futex == address && (task->wait.futex_bits & bits) && !task->wait.is_woken &&
            (!found || task->wait.order < found->wait.order))
            found = task;
    return found;
}

static long wake(struct guest *guest, uint64_t address, int limit, uint32_t bits)
{
    if (kernel_has_taken_over(guest))
        return sys(futex, address, FUTEX_WAKE, limit);
    long count = 0;
    for (struct task *task; count < limit && (task = longest_waiter(guest, address, bits));
         count++) {
        task->wait.is_woken = true;
        task->wait.must_not_repeat = !task->wait.takes_lock;
        scheduler_wake(guest, task);
    }
    return count;
}

// The kernel wakes one even if it is asked for none.
static int at_least_one(uint64_t count)
{
    return (int)count > 0 ? (int)count : 1;
}

static bool has_absolute_time(int command)
{
    return command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI;
}

static int clock_of(const struct syscall *call)
{
    bool is_real_time = (call->arg[1] & FUTEX_CLOCK_REALTIME) ||
                        ((int)call->arg[1] & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
    return is_real_time ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static long read_deadline(struct guest *guest, const struct syscall *call, uint64_t *deadline)
{
    return clock_read_deadline(guest, clock_of(call),
                               has_absolute_time((int)call->arg[1] & FUTEX_CMD_MASK), call->arg[3],
                               deadline);
}

static long wait_on(struct thread *thread, const struct syscall *call, uint32_t bits)
{
    if (thread->task->wait.is_woken)
        return 0;
    struct wait wait = {.late_result = -ETIMEDOUT,
                        .restarts = !call->arg[3],
                        .futex = call->arg[0],
                        .futex_bits = bits};
    if (thread->task->wait.has_begun)
        return scheduler_wait(thread, wait);

    uint32_t value, expected = (uint32_t)call->arg[2];
    long failure = bits ? read_deadline(thread->guest, call, &wait.deadline) : -EINVAL;
    if (failure || copy_in(&value, wait.futex, sizeof value))
        return failure ? failure : -EFAULT;
    // musl's mutexes, and robust ones, have a flag for their waiters.
    wait.is_for_lock =
        ((int)call->arg[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
        (expected == CONTENDED_LOCK || ((expected & FUTEX_WAITERS) && expected != UINT32_MAX));
    return value == expected ? scheduler_wait(thread, wait) : -EAGAIN;
}

static long requeue(struct guest *guest, const struct syscall *call, bool compares)
{
    uint64_t from = call->arg[0], to = call->arg[4];
    uint32_t value;
    if ((int)call->arg[2] < 0 || (int)call->arg[3] < 0)
        return -EINVAL;
    if (compares && copy_in(&value, from, sizeof value))
        return -EFAULT;
    if (compares && value != (uint32_t)call->arg[5])
        return -EAGAIN;
    long woken = wake(guest, from, (int)call->arg[2], FUTEX_BITSET_MATCH_ANY), moved = 0;
    const uint64_t in_transit = 1; // no futex has an odd address
    for (struct task *task;
         moved < (int)call->arg[3] && (task = longest_waiter(guest, from, FUTEX_BITSET_MATCH_ANY));
         moved++) {
        task->wait.futex = in_transit;
        task->wait.must_not_repeat |= from != to;
    }
    FOR_EACH_TASK (task, guest)
        task->wait.futex = task->wait.futex == in_transit ? to : task->wait.futex;
    return woken + moved;
}

// `encoded` is as from FUTEX_OP, whose two operands have 12 bits and a sign.
static long change_and_wake(struct guest *guest, const struct syscall *call)
{
    uint32_t encoded = (uint32_t)call->arg[5], change = encoded >> 28 & 7,
             test = encoded >> 24 & 15;
    int operand = (int)(encoded << 8) >> 20, bound = (int)(encoded << 20) >> 20, old;
    if (encoded >> 28 & FUTEX_OP_OPARG_SHIFT)
        operand = (int)(1U << (operand & 31));
    if (copy_in(&old, call->arg[4], sizeof old))
        return -EFAULT;
    const int values[] = {[FUTEX_OP_SET] = operand,
                          [FUTEX_OP_ADD] = (int)((unsigned)old + (unsigned)operand),
                          [FUTEX_OP_OR] = old | operand,
                          [FUTEX_OP_ANDN] = old & ~operand,
                          [FUTEX_OP_XOR] = old ^ operand};
    const bool holds[] = {
        [FUTEX_OP_CMP_EQ] = old == bound,
        [FUTEX_OP_CMP_NE] = old != bound,
        [FUTEX_OP_CMP_LT] =
            old<bound, [FUTEX_OP_CMP_LE] = old <= bound, [FUTEX_OP_CMP_GT] = old> bound,
        [FUTEX_OP_CMP_GE] = old >= bound};
    if (change >= COUNT_OF(values) || test >= COUNT_OF(holds))
        return -ENOSYS;
    if (copy_out(call->arg[4], &values[change], sizeof old))
        return -EFAULT;
    return wake(guest, call->arg[0], at_least_one(call->arg[2]), FUTEX_BITSET_MATCH_ANY) +
           (holds[test]
                ? wake(guest, call->arg[4], at_least_one(call->arg[3]), FUTEX_BITSET_MATCH_ANY)
                : 0);
}

// A lock with priority inheritance holds its owner's id, which the kernel would not know. So it is
// served here even once that has taken over. No thread has a priority.

static uint32_t own_id(const struct thread *thread)
{
    return (uint32_t)(thread->task->id ? thread->task->id : sys(gettid));
}

static long await_unlock(struct thread *thread, const struct syscall *call, uint32_t value)
{
    struct wait wait = {.late_result = -ETIMEDOUT,
                        .futex = call->arg[0],
                        .futex_bits = FUTEX_BITSET_MATCH_ANY,
                        .is_for_lock = true,
                        .takes_lock = true};
    long result = read_deadline(thread->guest, call, &wait.deadline);
    thread->task->wait.is_woken = false;
    if (!result && kernel_has_taken_over(thread->guest)) {
        struct syscall plain = {__NR_futex,
                                {wait.futex, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, value,
                                 call->arg[3], 0, wait.futex_bits}};
        result = clock_forward_deadline(thread->guest, &plain, CLOCK_REALTIME, 3);
        result = !result || result == -EAGAIN ? SYSCALL_AGAIN : result;
    } else if (!result) {
        result = scheduler_wait(thread, wait);
    }
    return result == -EINTR ? SYSCALL_INTERRUPTED : result;
}

static long take_lock(struct thread *thread, const struct syscall *call, bool waits)
{
    uint32_t value, id = own_id(thread);
    if (copy_in(&value, call->arg[0], sizeof value))
        return -EFAULT;
    uint32_t owner = value & FUTEX_TID_MASK, wanted = value | FUTEX_WAITERS | (owner ? 0 : id);
    if (owner == id || (owner && !waits))
        return owner == id ? -EDEADLK : -EAGAIN;
    if (!atomic_compare_exchange_strong((_Atomic uint32_t *)call->arg[0], &value, wanted))
        return SYSCALL_AGAIN;
    return owner ? await_unlock(thread, call, wanted) : 0;
}

static long drop_lock(struct thread *thread, uint64_t address)
{
    uint32_t value;
    if (copy_in(&value, address, sizeof value))
        return -EFAULT;
    if ((value & FUTEX_TID_MASK) != own_id(thread))
        return -EPERM;
    atomic_store((_Atomic uint32_t *)address, 0);
    wake(thread->guest, address, INT_MAX, FUTEX_BITSET_MATCH_ANY);
    return 0;
}

long futexes_serve(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    int command = (int)call->arg[1] & FUTEX_CMD_MASK;
    if (command == FUTEX_LOCK_PI || command == FUTEX_TRYLOCK_PI)
        return take_lock(thread, call, command == FUTEX_LOCK_PI);
    if (command == FUTEX_UNLOCK_PI)
        return drop_lock(thread, call->arg[0]);
    if (kernel_has_taken_over(guest))
        return has_absolute_time(command) ? clock_forward_deadline(guest, call, clock_of(call), 3)
                                          : forward(call);
    if (call->arg[0] % sizeof(uint32_t))
        return -EINVAL;
    if (!call->arg[0])
        return forward(call);
    bool has_bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
    uint32_t bits = has_bits ? (uint32_t)call->arg[5] : FUTEX_BITSET_MATCH_ANY;
    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait_on(thread, call, bits);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return bits ? wake(guest, call->arg[0], at_least_one(call->arg[2]), bits) : -EINVAL;
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return requeue(guest, call, command == FUTEX_CMP_REQUEUE);
    case FUTEX_WAKE_OP:
        return change_and_wake(guest, call);
    default:
        return -ENOSYS;
    }
}

static void give_up_mutex(struct thread *thread, uint64_t address)
{
    uint32_t value = 0;
    copy_in(&value, address, sizeof value);
    if ((value & FUTEX_TID_MASK) != (uint32_t)thread->task->id)
        return;
    atomic_fetch_xor((_Atomic uint32_t *)address,
                     (value & FUTEX_TID_MASK) | (~value & FUTEX_OWNER_DIED));
    wake(thread->guest, address, 1, FUTEX_BITSET_MATCH_ANY);
}

void futexes_note_exit(struct thread *thread)
{
    const struct task *task = thread->task;
    struct robust_list_head head;
    if (task->robust_list && !copy_in(&head, task->robust_list, sizeof head)) {
        // The lowest bit of a link marks a lock with priority inheritance.
        uint64_t link = (uint64_t)head.list.next;
        for (int i = 0; i < ROBUST_LIST_LIMIT && (link &= ~1UL) != task->robust_list; i++) {
            uint64_t address = link + (uint64_t)head.futex_offset;
            if (copy_in(&link, link, sizeof link))
                break;
            give_up_mutex(thread, address);
        }
    }
    // A thread of the kernel's must be gone before its stack is used again.
    if (task->cleared_id && !kernel_has_taken_over(thread->guest) &&
        !copy_out(task->cleared_id, &(uint32_t){0}, sizeof(uint32_t)))
        wake(thread->guest, task->cleared_id, 1, FUTEX_BITSET_MATCH_ANY);
}
