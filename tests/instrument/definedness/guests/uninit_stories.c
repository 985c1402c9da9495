// The input names a story. After a '!', the story uses uninitialised memory; without one, it comes
// as close to that as a correct program can.
#include <emmintrin.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "guests/guest.h"

#define OPAQUE __attribute__((noipa))

enum {
    SIZE = 40
};

static bool faulty;
static volatile long sink;

static OPAQUE void *hide(void *pointer)
{
    return pointer;
}

static OPAQUE void branch_on(long value)
{
    if (value == 7)
        sink = sink + 1;
}

// Written only if the story is to be correct.
static void *prepared(void *memory, size_t size)
{
    return faulty ? hide(memory) : memset(hide(memory), 1, size);
}

static OPAQUE void *block(size_t size)
{
    return prepared(malloc(size), size);
}

static OPAQUE void send_out(const void *bytes, size_t size)
{
    sink = write(open("/dev/null", O_WRONLY), bytes, size);
}

static void heap(void)
{
    branch_on(*(int *)block(SIZE));
}

static void stack(void)
{
    int numbers[8];
    branch_on(((int *)prepared(numbers, sizeof numbers))[5]);
}

static void large_frame(void)
{
    char bytes[9000];
    branch_on(((char *)prepared(bytes, sizeof bytes))[17]);
}

static void variable_frame(void)
{
    char bytes[sink + 700];
    branch_on(((char *)prepared(bytes, sizeof bytes))[17]);
}

static OPAQUE int leaf(int written, int wanted)
{
    volatile int numbers[8];
    numbers[written] = 1;
    return numbers[wanted];
}

static void red_zone(void)
{
    branch_on(leaf(3, 3));
    branch_on(leaf(2, 2 + faulty));
}

static void *run_stack(void *unused)
{
    stack();
    return unused;
}

static void thread(void)
{
    pthread_t other;
    pthread_create(&other, NULL, run_stack, NULL);
    pthread_join(other, NULL);
}

static void child(void)
{
    if (fork() == 0)
        _exit((heap(), 0));
    wait(NULL);
}

static void address(void)
{
    static volatile char table[256];
    sink = table[*(unsigned char *)block(SIZE)];
}

static void nothing(void)
{
}

static void target(void)
{
    ((void (*)(void))hide((char *)nothing + (*(char *)block(SIZE) & 2) / 2))();
}

struct padded {
    char tag;
    long value, more[3];
};

static OPAQUE void copy(struct padded *to, const struct padded *from)
{
    *to = *from;
}

static void copies(void)
{
    static struct padded global;
    struct padded local, *first = malloc(SIZE), *last = malloc(SIZE);
    first->tag = 1;
    first->value = 2;
    copy(&local, first);
    copy(&global, &local);
    memcpy(last, &global, (size_t)hide((void *)SIZE));
    branch_on(last->tag + last->value);
    branch_on(faulty ? last->more[2] : 0);
}

static void long_copy(void)
{
    char *from = malloc(50000), *to = calloc(50000, 1);
    memset(hide(from), 1, 30001);
    memcpy(hide(to), from, (size_t)hide((void *)50000));
    branch_on(((char *)hide(to))[30000 + faulty]);
}

static void large_block(void)
{
    branch_on(((char *)block(3 << 20))[(3 << 20) - 1]);
}

static void grown(void)
{
    char *bytes = hide(realloc(hide(calloc(9, 1)), SIZE));
    branch_on(bytes[8 + faulty]);
}

static void moved(void)
{
    char *bytes = memset(hide(malloc(20)), 1, 9);
    branch_on(((char *)hide(realloc(hide(bytes), SIZE)))[8 + faulty]);
}

struct fields {
    unsigned low : 3, middle : 9, high : 5;
};

static OPAQUE void set_middle(struct fields *fields, unsigned value)
{
    fields->middle = value & 511;
}

static void bit_field(void)
{
    struct fields *fields = malloc(SIZE);
    set_middle(fields, 7);
    branch_on(faulty ? fields->high : fields->middle);
}

static void merged_bits(void)
{
    unsigned *word = hide(malloc(SIZE)), bits = 0x70;
    __asm__("xor %1, %0; and $0xf0, %0; xor %0, %1" : "+r"(bits), "+m"(*word));
    branch_on(*word >> (faulty ? 8 : 4) & 15);
}

static void part_of_register(void)
{
    long value = *(long *)hide(malloc(SIZE));
    __asm__("movb $1, %b0; movb $2, %h0" : "+Q"(value));
    branch_on(faulty ? value >> 16 & 0xffff : value & 0xffff);
}

static void cancelled(void)
{
    long a = *(long *)hide(malloc(SIZE)), b = a, c = a, d = a;
    __asm__("xor %k0, %k0; sub %1, %1; stc; sbb %2, %2; imul $0, %3, %3"
            : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
    branch_on(a + b + c + d + *(long *)block(SIZE));
}

// The defined bits settle the comparisons.
static void settled(void)
{
    unsigned value = *(unsigned char *)hide(malloc(SIZE)) | 0x100U;
    __asm__ volatile("cmp $7, %0; je 1f; 1: cmp %1, %0; jb 1f; 1:" ::"r"(value),
                     "r"(faulty ? 0x180 : 0x200));
}

static void arithmetic(void)
{
    int value = *(int *)block(SIZE);
    branch_on((value * 3 + 5) / 10 % (int)(sink + 9));
}

static void chosen(void)
{
    long result = 1;
    __asm__("cmpl $0, %1; cmove %2, %0" : "+r"(result) : "m"(*(int *)block(SIZE)), "r"(7L));
    branch_on(result);
}

static void floating(void)
{
    if (*(double *)block(SIZE) * 2 + (double)sink > 1.5)
        sink = 1;
}

static void shuffled(void)
{
    __m128i pair = _mm_unpacklo_epi64(_mm_loadl_epi64(hide(malloc(SIZE))), _mm_set1_epi8(1));
    __asm__("pshufd $0x4e, %0, %0" : "+x"(pair));
    long halves[2];
    _mm_storeu_si128(hide(halves), pair);
    branch_on(((long *)hide(halves))[faulty]);
}

// As compilers do with `is_set && value != 0`.
static void swapped_tests(void)
{
    __asm__ volatile(
        "cmpl $0, %0; je 1f; cmpb $0, %1; je 1f; nop; 1:" ::"m"(*(int *)hide(malloc(SIZE))),
        "m"(faulty));
}

static void strings(void)
{
    const char *set = hide("abcdefghijklmnopqrstuvwxyz");
    for (size_t length = 0; length < 70; length++) {
        char *text = hide(malloc(200)), other[200];
        memset(text, 'k', length);
        text[length] = '\0';
        strcat(strcpy(hide(other), text), text);
        branch_on((long)(strlen(text) + strspn(text, set) + strcspn(other, set + 12)));
        branch_on(strcmp(text, other) + strcasecmp(other, text) + memcmp(text, other, length + 1));
        branch_on(!strchr(text, 'x') + !strrchr(other, 'k') + !strstr(other, "kx"));
        branch_on(!memchr(text, 0, 200) + snprintf(hide(malloc(300)), 300, "%s", other));
    }
    branch_on((long)strlen(hide(memset(hide(malloc(SIZE)), !!faulty, 5))));
}

static void printed(void)
{
    char text[32];
    sink = snprintf(hide(text), sizeof text, "%d", *(int *)block(SIZE));
}

static void size(void)
{
    hide(malloc(*(unsigned char *)block(SIZE)));
}

static void padding(void)
{
    struct padded *record = block(SIZE);
    record->tag = 1;
    record->value = 2;
    send_out(record, 16);
}

static void status(void)
{
    _exit(*(char *)block(SIZE) & 2);
}

static void short_read(void)
{
    int ends[2];
    char *bytes = malloc(SIZE), more[3];
    sink = pipe(ends) + write(ends[1], "abcdefgh", 8) + read(ends[0], bytes, 2);
    sink = readv(ends[0], (struct iovec[]){{more, 3}, {bytes + 2, SIZE - 2}}, 2);
    send_out(more, 3);
    send_out(bytes, faulty ? 6 : 5);
}

static void kernel(void)
{
    struct stat *status = malloc(sizeof *status);
    struct utsname name;
    struct timespec now;
    int ends[2];
    char byte;
    void *aligned;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    sink = uname(&name) + clock_gettime(CLOCK_REALTIME, &now) + posix_memalign(&aligned, 64, 1);
    sink = socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) + write(ends[0], "x", 1);
    sink = recvmsg(ends[1], &message, 0);
    send_out(&name, sizeof name);
    branch_on(now.tv_nsec + byte + !aligned);
    sink = stat(faulty ? "/no/such/file" : "/", status);
    branch_on(status->st_size);
}

static void handle(int number, siginfo_t *info, void *context)
{
    branch_on(number + info->si_code + ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
    __asm__ volatile("mov %0, %%r10" ::"m"(*(long *)hide(malloc(SIZE))) : "r10");
}

// The handler leaves undefined bits in a register that the return from it restores.
static void interrupt_self(void)
{
    long number = SYS_kill, pid = getpid(), kept;
    __asm__ volatile("mov $1, %%r10; syscall; mov %%r10, %1"
                     : "+a"(number), "=r"(kept)
                     : "D"(pid), "S"(SIGUSR1)
                     : "rcx", "r10", "r11", "memory");
    branch_on(kept);
}

static void signals(void)
{
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    large_frame();
    interrupt_self();
    sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL);
    raise(SIGUSR1);
}

// Memory that held undefined bits comes back zeroed.
static void reused(void)
{
    for (int i = 0; i < 40; i++) {
        char *bytes = hide(calloc(1 << 20, 1));
        branch_on(bytes[0] + bytes[900000]);
        bytes[0] = bytes[900000] = *(char *)hide(malloc(1));
        free(hide(bytes));
    }
    heap();
}

// As a conservative collector does.
static OPAQUE void scan(const long *top)
{
    for (const long *word = hide(&top); word < top; word++)
        branch_on(*word);
}

#define CALLER(name, callee)                                                                       \
    static OPAQUE void name(const long *top)                                                       \
    {                                                                                              \
        long unused[4];                                                                            \
        hide(unused);                                                                              \
        callee(top);                                                                               \
        hide(unused);                                                                              \
    }
CALLER(inner, scan)
CALLER(middle, inner)
CALLER(outer, middle)

static void collected(void)
{
    long top = 0;
    outer(hide(&top));
    if (*(int *)block(SIZE) == 7)
        sink = 1;
}

// The index is garbage, and 0 as a new block is. Only its test keeps a stale member from matching.
static void look_up_in_sparse_set(void)
{
    static const int dense[1];
    __asm__ volatile(
        "mov %0, %%eax; cmp $1, %%eax; jb 1f; cmpl $0, (%1, %%rax, 4); jne 1f; ud2; 1:" ::"m"(
            *(int *)hide(malloc(2 * SIZE))),
        "r"(dense)
        : "rax");
}

// A worse fault follows.
static void overflow(void)
{
    heap();
    sink = ((char *)block(SIZE))[SIZE];
}

int main(int argc, char **argv)
{
#define STORY(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*tell)(void);
    } stories[] = {
        STORY(heap),
        STORY(stack),
        STORY(large_frame),
        STORY(variable_frame),
        STORY(red_zone),
        STORY(thread),
        STORY(child),
        STORY(address),
        STORY(target),
        STORY(copies),
        STORY(long_copy),
        STORY(large_block),
        STORY(grown),
        STORY(moved),
        STORY(bit_field),
        STORY(merged_bits),
        STORY(part_of_register),
        STORY(cancelled),
        STORY(settled),
        STORY(arithmetic),
        STORY(chosen),
        STORY(floating),
        STORY(shuffled),
        STORY(swapped_tests),
        STORY(strings),
        STORY(printed),
        STORY(size),
        STORY(padding),
        STORY(status),
        STORY(short_read),
        STORY(kernel),
        STORY(signals),
        STORY(reused),
        STORY(collected),
        STORY(overflow),
    };
    if (getenv("USE_AT_START"))
        branch_on(*(char *)hide(malloc(1)));
    const char *name = (const char *)read_input(argc, argv).bytes;
    if (getenv("USE_IN_EVERY_RUN"))
        look_up_in_sparse_set();
    if (getenv("NEGATIVE_SIZE_IN_EVERY_RUN"))
        hide(malloc((size_t)hide((void *)-1)));
    faulty = *name == '!';
    for (size_t i = 0; i < sizeof stories / sizeof *stories; i++)
        if (strcmp(name + faulty, stories[i].name) == 0)
            return stories[i].tell(), 0;
    return 1;
}
