#include "runtime/input.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/guest.h"
#include "runtime/syscalls.h"
#include "runtime/view.h"

// The kernel checks that a buffer lies below this before it looks at the file.
#define USER_SPACE_END 0x7ffffffff000UL
// Nor does it move more than this at once.
#define MAX_TRANSFER 0x7ffff000UL

void input_select(struct guest *guest, uint32_t index)
{
    const struct shared_batch *batch = &SHARED->batch;
    guest->input.data = (const uint8_t *)BATCH_DATA + batch->inputs[index].offset;
    guest->input.size = batch->inputs[index].size;
}

// The file behind the call's first argument, if we serve it as that kind. Before the snapshot there
// is no input to serve, and descriptors_forward takes the snapshot.
static struct file *served(struct thread *thread, const struct syscall *call, enum file_kind kind)
{
    struct file *file = descriptors_file(thread->guest, call->arg[0]);
    if (!file || file->kind != kind || (kind == FILE_INPUT && !thread->guest->running))
        return NULL;
    return file;
}

// Applies `move` to a call's one buffer, or to each of its vector of them until one comes short.
static long each_buffer(const struct syscall *call, long (*move)(void *, struct iovec), void *state)
{
    bool vectored = call->number == __NR_readv || call->number == __NR_writev;
    uint64_t count = vectored ? call->arg[2] : 1;
    if (count > UIO_MAXIOV)
        return -EINVAL;

    long total = 0;
    for (uint64_t i = 0; i < count; i++) {
        struct iovec buffer = {(void *)call->arg[1], call->arg[2]};
        if (vectored && copy_in(&buffer, call->arg[1] + i * sizeof buffer, sizeof buffer))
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

static long read_buffer(void *state, struct iovec buffer)
{
    struct input_view *rest = state;
    size_t size = smaller(buffer.iov_len, rest->size);
    uint32_t moved = (uint32_t)(size - copy_guarded(buffer.iov_base, rest->data, size));
    rest->data += moved;
    rest->size -= moved;
    return size && !moved ? -EFAULT : (long)moved;
}

// The same bytes in every run, so that hash seeds and temporary names repeat.
static long randomise(void *state, struct iovec buffer)
{
    uint64_t size = smaller(buffer.iov_len, MAX_TRANSFER), *generator = state;
    for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t bits = *generator += 0x9e3779b97f4a7c15; // SplitMix64
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        bits ^= bits >> 31;
        if (copy_out((uint64_t)buffer.iov_base + done, &bits, smaller(size - done, sizeof bits)))
            return done ? (long)done : -EFAULT;
    }
    return (long)size;
}

long input_getrandom(struct thread *thread, struct syscall *call)
{
    return randomise(&thread->guest->state.random,
                     (struct iovec){(void *)call->arg[0], call->arg[1]});
}

void input_rdrand(struct thread *thread)
{
    const uint64_t status_flags = 0x8d5, carry_flag = 1;
    uint64_t *reg = &thread->regs.by_number[thread->target % 16], bits = thread->target / 16;
    if (bits == 32)
        *reg = 0;
    randomise(&thread->guest->state.random, (struct iovec){reg, bits / 8});
    thread->regs.flags = (thread->regs.flags & ~status_flags) | carry_flag;
}

long input_read(struct thread *thread, struct syscall *call)
{
    struct file *file = served(thread, call, FILE_KERNEL);
    if (file && file->random)
        return each_buffer(call, randomise, &thread->guest->state.random);
    file = served(thread, call, FILE_INPUT);
    if (file || (call->arg[0] == STDIN_FILENO && SHARED->setup.input_route == INPUT_ON_STDIN))
        SHARED->results.notes.read_input = true;
    if (!file)
        return descriptors_forward(thread, call);

    bool positioned = call->number == __NR_pread64;
    int64_t offset = positioned ? (int64_t)call->arg[3] : file->offset, end;
    if (offset < 0 || ((int64_t)call->arg[2] > 0 && call->number != __NR_readv &&
                       __builtin_add_overflow(offset, (int64_t)call->arg[2], &end)))
        return -EINVAL;
    struct input_view rest = thread->guest->input;
    uint32_t skipped = (uint32_t)smaller((uint64_t)offset, rest.size);
    rest.data += skipped;
    rest.size -= skipped;

    long moved = each_buffer(call, read_buffer, &rest);
    if (moved > 0 && !positioned)
        file->offset += moved;
    return moved;
}

static long drop_buffer(void *state, struct iovec buffer)
{
    (void)state;
    return (long)smaller(buffer.iov_len, MAX_TRANSFER);
}

static long keep_complaint(void *state, struct iovec buffer)
{
    struct results *results = state;
    size_t used = smaller(results->complaint_size, sizeof results->complaint);
    size_t size = smaller(buffer.iov_len, sizeof results->complaint - used);
    size -= copy_guarded(results->complaint + used, buffer.iov_base, size);
    results->complaint_size = (uint32_t)(used + size);
    return (long)buffer.iov_len;
}

long input_write(struct thread *thread, struct syscall *call)
{
    // This is where the dynamic loader says which library is missing.
    if (!thread->guest->entered && call->arg[0] == STDERR_FILENO)
        each_buffer(call, keep_complaint, &SHARED->results);

    const struct file *file = served(thread, call, FILE_SINK);
    if (!file)
        return descriptors_forward(thread, call);
    return (file->flags & O_ACCMODE) == O_RDONLY ? -EBADF : each_buffer(call, drop_buffer, NULL);
}

long input_lseek(struct thread *thread, struct syscall *call)
{
    uint32_t whence = (uint32_t)call->arg[2];
    if (whence <= SEEK_END && served(thread, call, FILE_SINK))
        return 0;
    struct file *file = served(thread, call, FILE_INPUT);
    if (!file || whence > SEEK_END)
        return descriptors_forward(thread, call);

    SHARED->results.notes.read_input |= whence == SEEK_END;
    const int64_t origins[] = {0, file->offset, thread->guest->input.size};
    int64_t offset;
    if (__builtin_add_overflow(origins[whence], (int64_t)call->arg[1], &offset) || offset < 0)
        return -EINVAL;
    return file->offset = offset;
}

static long set_nonblocking(struct file *file, uint64_t argument)
{
    int wanted = 0;
    if (copy_in(&wanted, argument, sizeof wanted))
        return -EFAULT;
    file->flags = (file->flags & ~O_NONBLOCK) | (wanted ? O_NONBLOCK : 0);
    return 0;
}

long input_ioctl(struct thread *thread, struct syscall *call)
{
    struct file *file = descriptors_file(thread->guest, call->arg[0]);
    uint32_t request = (uint32_t)call->arg[1];
    if (file && (request == FIOCLEX || request == FIONCLEX)) {
        *call = (struct syscall){__NR_fcntl, {call->arg[0], F_SETFD, request == FIOCLEX}};
        return descriptors_fcntl(thread, call);
    }
    if (file && file->kind != FILE_KERNEL && (request == TCGETS || request == TIOCGWINSZ))
        return -ENOTTY;
    // Like F_SETFL, these change the description, which may be the fork server's too.
    if (file && (request == FIONBIO || request == FIOASYNC)) {
        if (request == FIONBIO && file->kind != FILE_KERNEL)
            return set_nonblocking(file, call->arg[2]);
        if (file->inherited || file->kind == FILE_SINK)
            return syscalls_forward_unknown(thread, call);
    }
    return descriptors_forward(thread, call);
}

long input_fadvise(struct thread *thread, struct syscall *call)
{
    bool valid = (int64_t)call->arg[2] >= 0 && call->arg[3] <= POSIX_FADV_NOREUSE;
    return valid && served(thread, call, FILE_INPUT) ? 0 : descriptors_forward(thread, call);
}

static struct stat status_of_input(const struct guest *guest)
{
    SHARED->results.notes.read_input = true;
    struct stat status = SHARED->setup.input_status;
    status.st_size = guest->input.size;
    status.st_blocks = (blkcnt_t)(page_up(guest->input.size) / 512);
    return status;
}

long input_stat(struct guest *guest, uint64_t address)
{
    struct stat status = status_of_input(guest);
    return copy_out(address, &status, sizeof status);
}

long input_statx(struct guest *guest, uint64_t address)
{
    struct statx status = SHARED->setup.input_statx;
    struct stat plain = status_of_input(guest);
    status.stx_ino = plain.st_ino;
    status.stx_size = (uint64_t)plain.st_size;
    status.stx_blocks = (uint64_t)plain.st_blocks;
    return copy_out(address, &status, sizeof status);
}

long input_fstat(struct thread *thread, struct syscall *call)
{
    if (served(thread, call, FILE_INPUT))
        return input_stat(thread->guest, call->arg[1]);
    if (served(thread, call, FILE_SINK))
        return copy_out(call->arg[1], &SHARED->setup.null_status, sizeof(struct stat));
    return descriptors_forward(thread, call);
}

uint64_t input_map(struct guest *guest, const struct syscall *call)
{
    uint64_t length = call->arg[1], offset = call->arg[5];
    uint64_t type = call->arg[3] & ~(uint64_t)(MAP_POPULATE | MAP_NORESERVE);
    uint64_t size = page_up(guest->input.size);
    if (call->arg[2] != PROT_READ || (type != MAP_PRIVATE && type != MAP_SHARED))
        return 0;
    // Pages past the end of a file give SIGBUS, which only a file can do.
    if (!length || offset != page_down(offset) || offset > size || length > size - offset)
        return 0;
    SHARED->results.notes.read_input = true;
    length = page_up(length);
    return view_show(guest, guest->input.data + offset, smaller(length, guest->input.size - offset),
                     length);
}
