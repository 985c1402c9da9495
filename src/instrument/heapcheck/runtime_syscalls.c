// The memory that a system call was given is checked afterwards. What the kernel did touch is
// judged as any access is. What it only might have touched makes a lesser fault.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "instrument/heapcheck/runtime_checker.h"

enum shape {
    NOTHING,
    BUFFER,  // the next argument counts its elements, and the result those that were moved
    ARRAY,   // likewise, but all are
    VECTOR,  // an array of struct iovec, likewise
    MESSAGE, // a struct msghdr
    STRUCT,
    PATH,
};

enum {
    READS,
    WRITES,
    STATX_BYTES = 256,
};

static const struct parameter {
    uint8_t shape, argument;
    bool writes;
    uint16_t size; // of an element or a struct
} parameters[][2] = {
    [__NR_read] = {{BUFFER, 1, WRITES, 1}},
    [__NR_pread64] = {{BUFFER, 1, WRITES, 1}},
    [__NR_recvfrom] = {{BUFFER, 1, WRITES, 1}},
    [__NR_getdents64] = {{BUFFER, 1, WRITES, 1}},
    [__NR_getcwd] = {{BUFFER, 0, WRITES, 1}},
    [__NR_getrandom] = {{BUFFER, 0, WRITES, 1}},
    [__NR_readlink] = {{PATH, 0, READS, 0}, {BUFFER, 1, WRITES, 1}},
    [__NR_readlinkat] = {{PATH, 1, READS, 0}, {BUFFER, 2, WRITES, 1}},
    [__NR_epoll_wait] = {{BUFFER, 1, WRITES, sizeof(struct epoll_event)}},
    [__NR_epoll_pwait] = {{BUFFER, 1, WRITES, sizeof(struct epoll_event)}},
    [__NR_write] = {{BUFFER, 1, READS, 1}},
    [__NR_pwrite64] = {{BUFFER, 1, READS, 1}},
    [__NR_sendto] = {{BUFFER, 1, READS, 1}, {ARRAY, 4, READS, 1}},
    [__NR_readv] = {{VECTOR, 1, WRITES, 0}},
    [__NR_preadv] = {{VECTOR, 1, WRITES, 0}},
    [__NR_preadv2] = {{VECTOR, 1, WRITES, 0}},
    [__NR_writev] = {{VECTOR, 1, READS, 0}},
    [__NR_pwritev] = {{VECTOR, 1, READS, 0}},
    [__NR_pwritev2] = {{VECTOR, 1, READS, 0}},
    [__NR_recvmsg] = {{MESSAGE, 1, WRITES, 0}},
    [__NR_sendmsg] = {{MESSAGE, 1, READS, 0}},

    [__NR_poll] = {{ARRAY, 0, WRITES, sizeof(struct pollfd)}},
    [__NR_ppoll] = {{ARRAY, 0, WRITES, sizeof(struct pollfd)}},
    [__NR_bind] = {{ARRAY, 1, READS, 1}},
    [__NR_connect] = {{ARRAY, 1, READS, 1}},
    [__NR_setsockopt] = {{ARRAY, 3, READS, 1}},

    [__NR_stat] = {{PATH, 0, READS, 0}, {STRUCT, 1, WRITES, sizeof(struct stat)}},
    [__NR_lstat] = {{PATH, 0, READS, 0}, {STRUCT, 1, WRITES, sizeof(struct stat)}},
    [__NR_fstat] = {{STRUCT, 1, WRITES, sizeof(struct stat)}},
    [__NR_newfstatat] = {{PATH, 1, READS, 0}, {STRUCT, 2, WRITES, sizeof(struct stat)}},
    [__NR_statx] = {{PATH, 1, READS, 0}, {STRUCT, 4, WRITES, STATX_BYTES}},
    [__NR_statfs] = {{PATH, 0, READS, 0}, {STRUCT, 1, WRITES, sizeof(struct statfs)}},
    [__NR_fstatfs] = {{STRUCT, 1, WRITES, sizeof(struct statfs)}},
    [__NR_pipe] = {{STRUCT, 0, WRITES, sizeof(int[2])}},
    [__NR_pipe2] = {{STRUCT, 0, WRITES, sizeof(int[2])}},
    [__NR_socketpair] = {{STRUCT, 3, WRITES, sizeof(int[2])}},
    [__NR_uname] = {{STRUCT, 0, WRITES, sizeof(struct utsname)}},
    [__NR_sysinfo] = {{STRUCT, 0, WRITES, sizeof(struct sysinfo)}},
    [__NR_getrusage] = {{STRUCT, 1, WRITES, sizeof(struct rusage)}},
    [__NR_prlimit64] = {{STRUCT, 2, READS, sizeof(struct rlimit)},
                        {STRUCT, 3, WRITES, sizeof(struct rlimit)}},
    [__NR_wait4] = {{STRUCT, 1, WRITES, sizeof(int)}, {STRUCT, 3, WRITES, sizeof(struct rusage)}},
    [__NR_time] = {{STRUCT, 0, WRITES, sizeof(time_t)}},
    [__NR_gettimeofday] = {{STRUCT, 0, WRITES, sizeof(struct timeval)}},
    [__NR_clock_gettime] = {{STRUCT, 1, WRITES, sizeof(struct timespec)}},
    [__NR_nanosleep] = {{STRUCT, 0, READS, sizeof(struct timespec)}},
    [__NR_clock_nanosleep] = {{STRUCT, 2, READS, sizeof(struct timespec)}},

    [__NR_open] = {{PATH, 0, READS, 0}},
    [__NR_creat] = {{PATH, 0, READS, 0}},
    [__NR_openat] = {{PATH, 1, READS, 0}},
    [__NR_access] = {{PATH, 0, READS, 0}},
    [__NR_faccessat] = {{PATH, 1, READS, 0}},
    [__NR_chdir] = {{PATH, 0, READS, 0}},
    [__NR_chmod] = {{PATH, 0, READS, 0}},
    [__NR_fchmodat] = {{PATH, 1, READS, 0}},
    [__NR_chown] = {{PATH, 0, READS, 0}},
    [__NR_lchown] = {{PATH, 0, READS, 0}},
    [__NR_fchownat] = {{PATH, 1, READS, 0}},
    [__NR_utimensat] = {{PATH, 1, READS, 0}, {STRUCT, 2, READS, sizeof(struct timespec[2])}},
    [__NR_truncate] = {{PATH, 0, READS, 0}},
    [__NR_mkdir] = {{PATH, 0, READS, 0}},
    [__NR_mkdirat] = {{PATH, 1, READS, 0}},
    [__NR_mknodat] = {{PATH, 1, READS, 0}},
    [__NR_rmdir] = {{PATH, 0, READS, 0}},
    [__NR_unlink] = {{PATH, 0, READS, 0}},
    [__NR_unlinkat] = {{PATH, 1, READS, 0}},
    [__NR_rename] = {{PATH, 0, READS, 0}, {PATH, 1, READS, 0}},
    [__NR_renameat] = {{PATH, 1, READS, 0}, {PATH, 3, READS, 0}},
    [__NR_renameat2] = {{PATH, 1, READS, 0}, {PATH, 3, READS, 0}},
    [__NR_link] = {{PATH, 0, READS, 0}, {PATH, 1, READS, 0}},
    [__NR_linkat] = {{PATH, 1, READS, 0}, {PATH, 3, READS, 0}},
    [__NR_symlink] = {{PATH, 0, READS, 0}, {PATH, 1, READS, 0}},
    [__NR_symlinkat] = {{PATH, 0, READS, 0}, {PATH, 2, READS, 0}},
};

struct made_call {
    struct heap_event event;
    long result;
    uint64_t moved; // bytes that no buffer has accounted for yet
};

static void check_buffer(struct made_call *call, uint64_t address, uint64_t size, bool writes)
{
    // Unwinders have the kernel read one byte, to see whether it is there.
    if (!size || (size == 1 && !writes && !in_arena(address)))
        return;
    uint64_t moved = smaller(size, call->moved);
    call->moved -= moved;
    heap_check_range(call->event, address, moved, writes);
    struct misuse misuse = {.access = range_from(address, size), .writes = writes};
    if (moved < size && heap_is_misuse(call->event, &misuse)) {
        misuse.kind = HEAP_SYSCALL_BUFFER;
        misuse.object = (struct range){0};
        heap_note(call->event, &misuse);
    }
}

static void check_vector(struct made_call *call, uint64_t address, uint64_t count, bool writes)
{
    if (count > UIO_MAXIOV)
        return;
    struct iovec part;
    heap_check_range(call->event, address, count * sizeof part, false);
    for (uint64_t i = 0; i < count && !copy_in(&part, address + i * sizeof part, sizeof part); i++)
        check_buffer(call, (uint64_t)part.iov_base, part.iov_len, writes);
}

static void check_path(struct heap_event event, uint64_t address)
{
    uint64_t size = 0;
    for (char c = 1; c && size < PATH_BYTES && !copy_in(&c, address + size, 1);)
        size++;
    heap_check_range(event, address, size, false);
}

static void check_parameter(struct made_call call, struct parameter parameter)
{
    const struct registers *regs = &call.event.thread->regs;
    const uint64_t arguments[] = {regs->rdi, regs->rsi, regs->rdx, regs->r10,
                                  regs->r8,  regs->r9,  0};
    uint64_t address = arguments[parameter.argument], count = arguments[parameter.argument + 1];
    uint64_t size = parameter.size;
    if (parameter.shape != STRUCT) // the kernel takes all counts but those of bytes as 32 bits
        size *= parameter.shape == BUFFER && size == 1 ? count : (uint32_t)count;
    if (call.result >= 0)
        call.moved = parameter.shape == ARRAY || parameter.shape == STRUCT
                         ? size
                         : (uint64_t)call.result * larger(parameter.size, 1);
    struct msghdr message;
    if (parameter.shape == VECTOR)
        check_vector(&call, address, count, parameter.writes);
    else if (parameter.shape == MESSAGE && !copy_in(&message, address, sizeof message))
        check_vector(&call, (uint64_t)message.msg_iov, message.msg_iovlen, parameter.writes);
    else if (parameter.shape == PATH && heap_is_watched(call.event, address))
        check_path(call.event, address);
    else if (parameter.size)
        check_buffer(&call, address, size, parameter.writes);
    if (parameter.shape == BUFFER && call.result == -EFAULT && size > 1)
        heap_note(call.event, &(struct misuse){HEAP_SYSCALL_BUFFER, range_from(address, size),
                                               .writes = parameter.writes});
}

void heap_check_syscall(struct thread *thread, long result)
{
    uint32_t number = (uint32_t)thread->regs.rax;
    // The runtime's own results say that the registers no longer hold the call.
    if (number >= COUNT_OF(parameters) || result <= SYSCALL_INTERRUPTED)
        return;
    uint32_t place = heap_place(thread->regs.rcx - SYSCALL_INSTRUCTION_BYTES);
    struct made_call call = {{thread, {.place = place, .action = ACTION_SYSCALL}},
                             .result = result};
    for (size_t i = 0; i < COUNT_OF(*parameters) && parameters[number][i].shape; i++)
        check_parameter(call, parameters[number][i]);
}
