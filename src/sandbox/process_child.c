#include "sandbox/process_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "sandbox/namespaces.h"

// Bytes. Scratch files take memory, and a target that writes in a loop would use it all up.
enum {
    FILE_SIZE_LIMIT = 256 << 20
};

// Sets a limit, or as much of it as the hard limit allows.
static void limit(__rlimit_resource_t resource, rlim_t value)
{
    struct rlimit old;
    if (getrlimit(resource, &old) == 0 && value > old.rlim_max)
        value = old.rlim_max;
    setrlimit(resource, &(struct rlimit){value, value});
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void set_limits(const struct process_options *options)
{
    // A piped core_pattern ignores every limit but 1, at which the kernel gives up the dump. It is
    // also too small for a core file.
    const struct rlimit one_byte = {1, 1};
    if (setrlimit(RLIMIT_CORE, &one_byte) != 0)
        limit(RLIMIT_CORE, 0);

    // Output that is passed through may go to a file, and must arrive whole.
    if (options->stdio[STDOUT_FILENO] < 0 && options->stdio[STDERR_FILENO] < 0) {
        limit(RLIMIT_FSIZE, FILE_SIZE_LIMIT);
        signal(SIGXFSZ, SIG_IGN); // a failed write, rather than a crash that is our doing
    }
    if (options->memory_limit_mb && options->memory_limit_mb <= RLIM_INFINITY >> 20)
        limit(RLIMIT_AS, options->memory_limit_mb << 20);
    // Behind the supervisor's count. Only in a user namespace does this leave our other processes
    // out.
    if (options->scratch->sandbox.spaces[SPACE_USER] >= 0)
        limit(RLIMIT_NPROC, 2 * TASK_LIMIT);
}

// Should memory run out all the same, the kernel takes the target before anything else.
static void volunteer_for_oom_killer(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    file_write_all(fd, "1000", 4);
    close(fd);
}

// Through the /dev/null that was opened outside the namespaces, root could change its mode.
static bool reopen_null(const int stdio[3])
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return false;
    for (int fd = 0; fd < 3; fd++)
        if (stdio[fd] < 0)
            dup2(null, fd);
    close(null);
    return true;
}

static bool confine(const struct process_options *options,
                    const struct child_descriptors *descriptors, struct error *error)
{
    const struct scratch *scratch = options->scratch;
    volunteer_for_oom_killer();
    if (!spaces_enter(&scratch->sandbox, descriptors->spaces) || !reopen_null(options->stdio))
        return fail(error, "cannot enter the target's namespaces: %s; use --no-sandbox",
                    strerror(errno));
    if (chdir(scratch->directory) != 0)
        return fail(error, "cannot enter %s: %s; see that nothing else removes it",
                    scratch->directory, strerror(errno));

    // The supervisor waits for our exec, so from here on no call may be one that it has to judge.
    int listener;
    if (!sandbox_enter(&scratch->sandbox, &listener, error))
        return false;
    if (listener >= 0) {
        dup3(listener, descriptors->listener, O_CLOEXEC);
        close(listener);
    }
    return true;
}

void child_execute(const struct process_options *options,
                   const struct child_descriptors *descriptors, pid_t supervisor,
                   struct error *error)
{
    const struct scratch *scratch = options->scratch;
    setsid(); // what the target sends to its process group stays away from the supervisor
    if (!confine(options, descriptors, error))
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL); // only now, since a change of credentials clears it
    if (getppid() != supervisor)
        _exit(1);

    personality(ADDR_NO_RANDOMIZE); // containers may refuse, and then addresses vary
    reset_signals();
    set_limits(options);

    if (options->path)
        execve(options->path, scratch->arguments, scratch->environment);
    else
        fexecve(descriptors->program, scratch->arguments, scratch->environment);
    const char *remedy = errno == ENOMEM ? "raise -m"
                         : options->path ? "check that it runs from a shell"
                                         : "allow programs in memory (sysctl vm.memfd_noexec=0)";
    error_set(error, "cannot execute %s: %s; %s", options->path ? options->path : "our loader",
              strerror(errno), remedy);
}
