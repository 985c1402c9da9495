// What system calls read and write, whether the kernel or the runtime serves them.
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "instrument/definedness/runtime_tracker.h"
#include "runtime/guest.h"

enum {
    ARGUMENTS = 6,
    // A call that is not in the table may write this much where any of its arguments points, or an
    // array of as many such elements as its result says.
    ANY_STRUCT_BYTES = 1024,
    ANY_ELEMENT_BYTES = 16,
    TERMINAL_IOCTLS = 'T', // whose argument is one small struct
    TERMINAL_STRUCT_BYTES = 64,
    MAX_VECTORS = 1024,
};

// How far the memory at an argument reaches.
enum reach {
    FIXED,
    BY_RESULT, // so many elements
    BY_NEXT,   // as many as the next argument says
    STRING,
    VECTORS, // struct iovec, as many as the next argument says
    MESSAGE, // a struct msghdr
    MESSAGES,
};

struct buffer {
    uint8_t argument, reach;
    uint16_t bytes; // in all or of an element; 0 if there is no buffer
};

#define BYTES(argument, reach)                                                                     \
    {                                                                                              \
        argument, reach, 1                                                                         \
    }
#define STRUCT(argument, type)                                                                     \
    {                                                                                              \
        argument, FIXED, sizeof(type)                                                              \
    }
#define PATH(argument)    BYTES(argument, STRING)
#define ADDRESS(argument) STRUCT(argument, struct sockaddr_storage)

// Structs that go in are not checked, since they have padding and fields that a call ignores.
static const struct call {
    uint8_t scalars; // how many arguments it always uses; 0 if the call is not known
    struct buffer in, out[2];
} calls[] = {
    [__NR_read] = {3, .out = {BYTES(1, BY_RESULT)}},
    [__NR_pread64] = {4, .out = {BYTES(1, BY_RESULT)}},
    [__NR_readv] = {3, .out = {BYTES(1, VECTORS)}},
    [__NR_preadv] = {4, .out = {BYTES(1, VECTORS)}},
    [__NR_preadv2] = {4, .out = {BYTES(1, VECTORS)}},
    [__NR_process_vm_readv] = {3, .out = {BYTES(1, VECTORS)}},
    [__NR_vmsplice] = {3, .out = {BYTES(1, VECTORS)}},
    [__NR_recvfrom] = {4, .out = {BYTES(1, BY_RESULT), ADDRESS(4)}},
    [__NR_recvmsg] = {3, .out = {BYTES(1, MESSAGE)}},
    [__NR_recvmmsg] = {4, .out = {BYTES(1, MESSAGES)}},
    [__NR_getrandom] = {3, .out = {BYTES(0, BY_RESULT)}},
    [__NR_getcwd] = {2, .out = {BYTES(0, BY_RESULT)}},
    [__NR_getdents64] = {3, .out = {BYTES(1, BY_RESULT)}},
    [__NR_readlink] = {3, PATH(0), {BYTES(1, BY_RESULT)}},
    [__NR_readlinkat] = {4, PATH(1), {BYTES(2, BY_RESULT)}},
    [__NR_poll] = {3, .out = {{0, BY_NEXT, 8}}},
    [__NR_ppoll] = {3, .out = {{0, BY_NEXT, 8}, STRUCT(2, struct timespec)}},

    [__NR_write] = {3, .in = BYTES(1, BY_NEXT)},
    [__NR_pwrite64] = {4, .in = BYTES(1, BY_NEXT)},
    [__NR_writev] = {3, .in = BYTES(1, VECTORS)},
    [__NR_pwritev] = {4, .in = BYTES(1, VECTORS)},
    [__NR_sendto] = {4, .in = BYTES(1, BY_NEXT)},
    [__NR_sendmsg] = {3, .in = BYTES(1, MESSAGE)},

    [__NR_open] = {2, .in = PATH(0)},
    [__NR_openat] = {3, .in = PATH(1)},
    [__NR_access] = {2, .in = PATH(0)},
    [__NR_unlink] = {1, .in = PATH(0)},
    [__NR_mkdir] = {2, .in = PATH(0)},
    [__NR_chdir] = {1, .in = PATH(0)},
    [__NR_execve] = {3, .in = PATH(0)},
    [__NR_stat] = {2, PATH(0), {STRUCT(1, struct stat)}},
    [__NR_lstat] = {2, PATH(0), {STRUCT(1, struct stat)}},
    [__NR_newfstatat] = {4, PATH(1), {STRUCT(2, struct stat)}},
    [__NR_statx] = {5, PATH(1), {STRUCT(4, struct statx)}},
    [__NR_fstat] = {2, .out = {STRUCT(1, struct stat)}},
    [__NR_pipe] = {1, .out = {STRUCT(0, int[2])}},
    [__NR_pipe2] = {2, .out = {STRUCT(0, int[2])}},
    [__NR_fcntl] = {2, .out = {{2, FIXED, 32}}}, // a struct flock at most
    [__NR_ioctl] = {2, .out = {{2, FIXED, TERMINAL_STRUCT_BYTES}}},
    [__NR_accept] = {1, .out = {ADDRESS(1)}},
    [__NR_accept4] = {1, .out = {ADDRESS(1)}},

    [__NR_time] = {1, .out = {STRUCT(0, time_t)}},
    [__NR_gettimeofday] = {2, .out = {STRUCT(0, struct timeval), STRUCT(1, int[2])}},
    [__NR_clock_gettime] = {2, .out = {STRUCT(1, struct timespec)}},
    [__NR_prlimit64] = {4, .out = {STRUCT(3, struct rlimit)}},
    [__NR_rt_sigaction] = {4, .out = {STRUCT(2, uint64_t[4])}},
    [__NR_rt_sigprocmask] = {4, .out = {STRUCT(2, uint64_t)}},

    [__NR_close] = {.scalars = 1},
    [__NR_lseek] = {.scalars = 3},
    [__NR_dup] = {.scalars = 1},
    [__NR_dup2] = {.scalars = 2},
    [__NR_futex] = {.scalars = 2},
    [__NR_brk] = {.scalars = 1},
    [__NR_mmap] = {.scalars = 4},
    [__NR_munmap] = {.scalars = 2},
    [__NR_mprotect] = {.scalars = 3},
    [__NR_madvise] = {3, .out = {BYTES(0, BY_NEXT)}},
    [__NR_mincore] = {3, .out = {{2, FIXED, UINT16_MAX}}},
    [__NR_kill] = {.scalars = 2},
    [__NR_exit] = {.scalars = 1},
    [__NR_exit_group] = {.scalars = 1},
};

static const uint8_t argument_sites[ARGUMENTS] = {SITE_RDI, SITE_RSI, SITE_RDX, 10, 8, 9};

// A call in progress. Its buffers are checked before it, and defined afterwards.
struct visit {
    struct guest_stop now;
    bool is_over;
    uint64_t result; // UINT64_MAX before it is over
};

static uint64_t argument(const struct thread *thread, unsigned index)
{
    return thread->regs.by_number[argument_sites[index]];
}

static const struct call *call_of(const struct thread *thread)
{
    uint32_t number = (uint32_t)thread->regs.rax;
    return number < COUNT_OF(calls) && calls[number].scalars ? &calls[number] : NULL;
}

static void visit_bytes(struct visit visit, uint64_t address, uint64_t size)
{
    // A smaller number is no pointer.
    if (address >= PAGE_BYTES && visit.is_over)
        marks_define(address, size);
    else if (address >= PAGE_BYTES)
        marks_check(visit.now, address, size, USE_IN_SYSCALL);
}

static void visit_vectors(struct visit visit, uint64_t vectors, uint64_t count, uint64_t left)
{
    struct iovec part;
    for (uint64_t i = 0; left && i < smaller(count, MAX_VECTORS); i++) {
        if (copy_in(&part, vectors + i * sizeof part, sizeof part))
            return;
        visit_bytes(visit, (uint64_t)part.iov_base, smaller(part.iov_len, left));
        left -= smaller(part.iov_len, left);
    }
}

static void visit_message(struct visit visit, uint64_t address, uint64_t size)
{
    struct msghdr message;
    if (copy_in(&message, address, sizeof message))
        return;
    visit_vectors(visit, (uint64_t)message.msg_iov, message.msg_iovlen, size);
    if (!visit.is_over)
        return;
    marks_define(address, sizeof(struct mmsghdr));
    visit_bytes(visit, (uint64_t)message.msg_name, message.msg_namelen);
    visit_bytes(visit, (uint64_t)message.msg_control, message.msg_controllen);
}

static uint64_t string_bytes(uint64_t address)
{
    char text[PATH_BYTES];
    uint32_t readable = copy_readable(text, address, sizeof text), length = 0;
    while (length < readable && text[length++])
        ;
    return length;
}

static void visit_buffer(struct visit visit, struct buffer buffer)
{
    if (!buffer.bytes)
        return;
    uint64_t address = argument(visit.now.thread, buffer.argument);
    uint64_t next = argument(visit.now.thread, buffer.argument + 1U);
    switch (buffer.reach) {
    case FIXED:
        return visit_bytes(visit, address, buffer.bytes);
    case BY_RESULT:
        return visit_bytes(visit, address, visit.result * buffer.bytes);
    case BY_NEXT:
        return visit_bytes(visit, address, next * buffer.bytes);
    case STRING:
        return visit_bytes(visit, address, string_bytes(address));
    case VECTORS:
        return visit_vectors(visit, address, next, visit.result);
    case MESSAGE:
        return visit_message(visit, address, visit.result);
    default:
        for (uint64_t i = 0; i < visit.result; i++)
            visit_message(visit, address + i * sizeof(struct mmsghdr), UINT64_MAX);
    }
}

// Many an argument is an int, with anything above it.
void syscall_check_inputs(struct guest_stop now)
{
    const struct call *call = call_of(now.thread);
    for (unsigned i = 0; call && i < call->scalars; i++)
        use_check_register(now, argument_sites[i], sizeof(int), USE_IN_SYSCALL);
    if (call)
        visit_buffer((struct visit){now, false, UINT64_MAX}, call->in);
    define_registers(now.thread, SITE_BIT(SITE_RAX) | SITE_BIT(SITE_RCX) | SITE_BIT(SITE_R11));
    if ((uint32_t)now.thread->regs.rax == __NR_rt_sigreturn)
        define_registers(now.thread, UINT64_MAX);
}

// These write wherever a struct of theirs points.
static bool is_opaque(const struct registers *regs)
{
    uint32_t number = (uint32_t)regs->rax;
    return number == __NR_io_submit || number == __NR_io_uring_enter ||
           (number == __NR_ioctl && _IOC_TYPE(regs->rsi) != TERMINAL_IOCTLS);
}

void syscall_define_outputs(struct thread *thread, long result)
{
    uint32_t number = (uint32_t)thread->regs.rax;
    // Another thread's registers are in place, or those from before a signal.
    if (result == SYSCALL_NO_RESULT || (result < 0 && result != -EINTR) || TRACKER->is_finished)
        return;
    struct visit visit = {{.thread = thread}, true, result < 0 ? 0 : (uint64_t)result};
    const struct call *call = call_of(thread);
    TRACKER->is_finished = is_opaque(&thread->regs);
    if (number == __NR_mmap && (in_arena(visit.result) || visit.result < RUNTIME_IMAGE))
        marks_define(visit.result, argument(thread, 1));
    for (unsigned i = 0; call && i < COUNT_OF(call->out); i++)
        visit_buffer(visit, call->out[i]);
    for (unsigned i = 0; !call && i < ARGUMENTS; i++)
        visit_bytes(visit, argument(thread, i),
                    larger(ANY_STRUCT_BYTES, (uint16_t)visit.result * ANY_ELEMENT_BYTES));
}
