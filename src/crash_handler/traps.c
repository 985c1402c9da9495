// These programs are written without libseccomp. It needs a libc, which this code lacks, and it
// has no test for "the low half of an argument is not OUR_MARK", which every one of them makes.
#include "crash_handler/traps.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "runtime/bare.h"

#define ARGUMENT(n) offsetof(struct seccomp_data, args[n]) // its low half

enum {
    SENT_BY_SECCOMP = 1, // an si_code
    OUR_DATA = 0x7a7a,   // comes back as si_errno; the target may have filters of its own
    TRAP = SECCOMP_RET_TRAP | OUR_DATA,
};

struct filter {
    struct sock_filter code[16 + 2 * NSIG];
    unsigned short length;
};

static void emit(struct filter *filter, uint16_t code, uint32_t operand, uint8_t skip_if_true,
                 uint8_t skip_if_false)
{
    filter->code[filter->length++] =
        (struct sock_filter){code, skip_if_true, skip_if_false, operand};
}

static void load(struct filter *filter, uint32_t offset)
{
    emit(filter, BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
}

// Decides on `action` if the test of the loaded word gives `result`.
static void decide_if(struct filter *filter, uint16_t test, uint32_t value, bool result,
                      uint32_t action)
{
    emit(filter, BPF_JMP | test | BPF_K, value, !result, result);
    emit(filter, BPF_RET | BPF_K, action, 0, 0);
}

// What follows applies only to this call, and only if the target makes it.
static void begin(struct filter *filter, uint32_t call)
{
    filter->length = 0;
    load(filter, offsetof(struct seccomp_data, nr));
    decide_if(filter, BPF_JEQ, call, false, SECCOMP_RET_ALLOW);
    load(filter, ARGUMENT(4));
    decide_if(filter, BPF_JEQ, OUR_MARK, true, SECCOMP_RET_ALLOW);
    load(filter, ARGUMENT(5));
    decide_if(filter, BPF_JEQ, OUR_MARK, true, SECCOMP_RET_ALLOW);
}

static void install(struct filter *filter, uint32_t otherwise)
{
    emit(filter, BPF_RET | BPF_K, otherwise, 0, 0);
    struct sock_fprog program = {filter->length, filter->code};
    sys(prctl, PR_SET_NO_NEW_PRIVS, 1);
    sys(seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
}

void traps_add(uint32_t call)
{
    struct filter filter;
    begin(&filter, call);
    install(&filter, TRAP);
}

void traps_add_anonymous_mmap(void)
{
    struct filter filter;
    begin(&filter, __NR_mmap);
    load(&filter, ARGUMENT(3));
    decide_if(&filter, BPF_JSET, MAP_ANONYMOUS, true, TRAP);
    install(&filter, SECCOMP_RET_ALLOW);
}

static void finish_sigaction(struct filter *filter, uint64_t signals, uint32_t action)
{
    load(filter, ARGUMENT(0));
    for (uint32_t signal = 1; signal < NSIG; signal++)
        if (signals >> (signal - 1) & 1)
            decide_if(filter, BPF_JEQ, signal, true, action);
    install(filter, SECCOMP_RET_ALLOW);
}

void traps_add_sigaction(uint64_t signals)
{
    struct filter filter;
    begin(&filter, __NR_rt_sigaction);
    finish_sigaction(&filter, signals, TRAP);
}

void traps_ignore_sigaction(uint64_t signals)
{
    struct filter filter;
    begin(&filter, __NR_rt_sigaction);
    load(&filter, ARGUMENT(1));
    decide_if(&filter, BPF_JEQ, 0, true, SECCOMP_RET_ALLOW); // it only asks
    finish_sigaction(&filter, signals, SECCOMP_RET_ERRNO);
}

bool is_trap(const siginfo_t *info)
{
    return info->si_signo == SIGSYS && info->si_code == SENT_BY_SECCOMP &&
           info->si_errno == OUR_DATA;
}
