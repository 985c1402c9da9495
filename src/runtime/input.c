#include "runtime/input.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/buffers.h"
#include "runtime/guest.h"
#include "runtime/randomness.h"
#include "runtime/search.h"
#include "runtime/syscalls.h"
#include "runtime/view.h"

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

static bool has_first_stdin(const struct guest *guest)
{
    const struct descriptors *all = &guest->state.descriptors;
    return all->released || (all->table[STDIN_FILENO].file == 1 && all->files[0].kind == FILE_SINK);
}

long input_read(struct thread *thread, struct syscall *call)
{
    struct file *file = served(thread, call, FILE_KERNEL);
    if (file && file->random)
        return randomness_read(thread->guest, buffers_of(call));
    if (search_is_on() && call->arg[0] == STDIN_FILENO && has_first_stdin(thread->guest)) {
        long result = search_note_stdin(thread);
        if (result != SYSCALL_NOT_SERVED)
            return result;
    }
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
    struct guest *guest = thread->guest;
    size_t skipped = smaller((uint64_t)offset, guest->input.size);
    long moved =
        buffers_fill(buffers_of(call), 0, guest->input.data + skipped, guest->input.size - skipped);
    if (moved > 0 && !positioned)
        file->offset += moved;
    if (moved > 0)
        guest->state.scheduler.idle = (struct idleness){0};
    if (moved == 0 && skipped == guest->input.size) {
        SHARED->results.notes.read_past_end = true;
        idle_loop_watch(thread);
    }
    return moved;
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
        buffers_each(buffers_of(call), keep_complaint, &SHARED->results);

    const struct file *file = served(thread, call, FILE_SINK);
    if (!file)
        return descriptors_forward(thread, call);
    return (file->flags & O_ACCMODE) == O_RDONLY ? -EBADF : buffers_size(buffers_of(call));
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
    return descriptors_seek(file, thread->guest->input.size, call);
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

static struct statx_timestamp timestamp_of(struct timespec time)
{
    return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (uint32_t)time.tv_nsec};
}

long input_statx_like(const struct stat *plain, uint64_t address)
{
    struct statx status = SHARED->setup.input_statx;
    status.stx_ino = plain->st_ino;
    status.stx_mode = (uint16_t)plain->st_mode;
    status.stx_nlink = (uint32_t)plain->st_nlink;
    status.stx_size = (uint64_t)plain->st_size;
    status.stx_blocks = (uint64_t)plain->st_blocks;
    status.stx_atime = timestamp_of(plain->st_atim);
    status.stx_mtime = timestamp_of(plain->st_mtim);
    status.stx_ctime = timestamp_of(plain->st_ctim);
    return copy_out(address, &status, sizeof status);
}

long input_statx(struct guest *guest, uint64_t address)
{
    struct stat plain = status_of_input(guest);
    return input_statx_like(&plain, address);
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
