#include "runtime/buffers.h"

// The kernel checks that a buffer lies below this before it looks at the file.
#define USER_SPACE_END 0x7ffffffff000UL

struct buffers buffers_of(const struct syscall *call)
{
    bool is_vector = call->number == __NR_readv || call->number == __NR_writev ||
                     call->number == __NR_preadv || call->number == __NR_pwritev;
    return (struct buffers){call->arg[1], call->arg[2], is_vector};
}

long buffers_each(struct buffers buffers, long (*move)(void *, struct iovec), void *state)
{
    uint64_t count = buffers.is_vector ? buffers.count : 1;
    if (count > UIO_MAXIOV)
        return -EINVAL;

    long total = 0;
    for (uint64_t i = 0; i < count; i++) {
        struct iovec buffer = {(void *)buffers.address, buffers.count};
        if (buffers.is_vector &&
            copy_in(&buffer, buffers.address + i * sizeof buffer, sizeof buffer))
            return -EFAULT;
        if (buffer.iov_len > USER_SPACE_END ||
            (uint64_t)buffer.iov_base > USER_SPACE_END - buffer.iov_len)
            return -EFAULT;
        long moved = move(state, buffer);
        if (moved < 0)
            return total ? total : moved;
        total += moved;
        if ((size_t)moved < buffer.iov_len)
            break;
    }
    return total;
}

static long measure(void *state, struct iovec buffer)
{
    (void)state;
    return (long)smaller(buffer.iov_len, MAX_TRANSFER);
}

long buffers_size(struct buffers buffers)
{
    return buffers_each(buffers, measure, NULL);
}

struct copy {
    uint8_t *ours;
    size_t left, to_skip;
    bool fills;
};

// Bytes that are skipped count as moved.
static long copy_buffer(void *state, struct iovec buffer)
{
    struct copy *copy = state;
    size_t skipped = smaller(copy->to_skip, buffer.iov_len);
    size_t size = smaller(buffer.iov_len - skipped, copy->left);
    uint8_t *theirs = (uint8_t *)buffer.iov_base + skipped;
    size_t moved = size - (copy->fills ? copy_guarded(theirs, copy->ours, size)
                                       : copy_guarded(copy->ours, theirs, size));
    copy->to_skip -= skipped;
    copy->ours += moved;
    copy->left -= moved;
    return size && !moved ? -EFAULT : (long)(skipped + moved);
}

long buffers_fill(struct buffers buffers, size_t skipped, const void *from, size_t size)
{
    struct copy copy = {(uint8_t *)from, size, skipped, .fills = true};
    long result = buffers_each(buffers, copy_buffer, &copy);
    return result < 0 ? result : (long)(size - copy.left);
}

long buffers_drain(struct buffers buffers, void *to, size_t size)
{
    return buffers_each(buffers, copy_buffer, &(struct copy){to, .left = size});
}
