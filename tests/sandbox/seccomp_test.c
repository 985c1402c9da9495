// The filter alone. Each call names no descriptor, so one that gets through fails with EBADF.
#include "sandbox/seccomp.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HIGH_BIT (1L << 32)

static void need_seccomp(void)
{
    if (!filter_means(MEANS_SUPERVISOR))
        cr_skip_test("this kernel has no seccomp");
}

TestSuite(seccomp, .init = need_seccomp);

// The errno of a call under the filter.
static int errno_of(long call, long second, long fifth)
{
    struct sandbox sandbox = {.means = MEANS_SECCOMP};
    struct error error;
    cr_assert(filter_build(&sandbox, &error), "%s", error.message);
    pid_t child = fork();
    if (child == 0) {
        int listener;
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !filter_enter(&sandbox, &listener))
            abort();
        _exit(syscall(call, -1L, second, 0L, 0L, fifth, 0L) < 0 ? errno : 0);
    }
    sandbox_close(&sandbox);
    int status;
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

Test(seccomp, calls_newer_than_the_rules_do_not_exist)
{
    cr_expect_eq(errno_of(SYS_close, 0, 0), EBADF);
    for (long call = 463; call <= 466; call++) // setxattrat to removexattrat
        cr_expect_eq(errno_of(call, 0, 0), ENOSYS, "call %ld", call);
    cr_expect_eq(errno_of(__X32_SYSCALL_BIT | SYS_close, 0, 0), ENOSYS);
}

Test(seccomp, only_the_low_half_of_an_int_counts)
{
    cr_expect_eq(errno_of(SYS_ioctl, FIONREAD, 0), EBADF);
    cr_expect_eq(errno_of(SYS_ioctl, TIOCSTI, 0), EPERM);
    cr_expect_eq(errno_of(SYS_ioctl, HIGH_BIT | TIOCSTI, 0), EPERM);
}

Test(seccomp, both_halves_of_a_pointer_count)
{
    cr_expect_eq(errno_of(SYS_sendto, 0, 0), EBADF);
    cr_expect_eq(errno_of(SYS_sendto, 0, 1), EACCES);
    cr_expect_eq(errno_of(SYS_sendto, 0, HIGH_BIT), EACCES);
}
