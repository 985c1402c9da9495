#include "runtime/randomness.h"

#include "runtime/guest.h"

static long randomise(void *state, struct iovec buffer)
{
    uint64_t size = smaller(buffer.iov_len, MAX_TRANSFER);
    for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t bits = random_next(state);
        if (copy_out((uint64_t)buffer.iov_base + done, &bits, smaller(size - done, sizeof bits)))
            return done ? (long)done : -EFAULT;
    }
    return (long)size;
}

long randomness_read(struct guest *guest, struct buffers buffers)
{
    return buffers_each(buffers, randomise, &guest->state.random);
}

long randomness_get(struct thread *thread, struct syscall *call)
{
    return randomise(&thread->guest->state.random,
                     (struct iovec){(void *)call->arg[0], call->arg[1]});
}

void randomness_rdrand(struct thread *thread)
{
    const uint64_t status_flags = 0x8d5, carry_flag = 1;
    uint64_t *reg = &thread->regs.by_number[thread->target % 16], bits = thread->target / 16;
    if (bits == 32)
        *reg = 0;
    randomise(&thread->guest->state.random, (struct iovec){reg, bits / 8});
    thread->regs.flags = (thread->regs.flags & ~status_flags) | carry_flag;
}
