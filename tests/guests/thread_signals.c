// Signals between threads: who receives them, in which order, and what they interrupt.
#include <semaphore.h>

#include "waiting.h"

static struct input input;
static sem_t ready, handled;
static int ends[2];
static char signal_stack[16 * PAGE];
static volatile pid_t receiver;
static volatile int code, on_signal_stack;
static _Thread_local volatile sig_atomic_t deliveries;

static void note(int number, siginfo_t *info, void *context)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    on_signal_stack = frame - (uintptr_t)signal_stack < sizeof signal_stack;
    receiver = gettid();
    code = info->si_code;
    deliveries++;
    EXPECT(info->si_pid == getpid() && sem_post(&handled) == 0);
}

static void await_handler(void)
{
    EXPECT(sem_wait(&handled) == 0);
}

// The signal that was pending for this thread, or -1.
static int take(int number, siginfo_t *info)
{
    sigset_t set = only(number);
    return sigtimedwait(&set, info, &(struct timespec){0, 0});
}

static void *pause_forever(void *id)
{
    stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
    *(pid_t *)id = gettid();
    EXPECT(sigaltstack(&stack, NULL) == 0);
    mask(SIG_UNBLOCK, SIGUSR2);
    EXPECT(sem_post(&ready) == 0);
    for (;;)
        EXPECT(FAILS(pause(), EINTR) && deliveries > 0);
}

static void check_choice_of_thread(pthread_t pauser, pid_t id)
{
    stack_t stack;
    EXPECT(kill(getpid(), SIGUSR2) == 0);
    await_handler();
    EXPECT(receiver == id && code == SI_USER && on_signal_stack);
    EXPECT(pthread_kill(pauser, SIGUSR2) == 0);
    await_handler();
    EXPECT(receiver == id && code == SI_TKILL && on_signal_stack);
    EXPECT(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);

    EXPECT(raise(SIGUSR2) == 0 && raise(SIGUSR2) == 0);
    fork_point(&input, 1);
    let_others_run();
    EXPECT(is_pending(SIGUSR2) && deliveries == 0);
    mask(SIG_UNBLOCK, SIGUSR2);
    EXPECT(deliveries == 1 && receiver == gettid() && !on_signal_stack);
    await_handler();
    mask(SIG_BLOCK, SIGUSR2);
}

static void check_queueing(void)
{
    static const int order[] = {0, 2, 4, 1, 3, 5};
    siginfo_t info;
    sigset_t set = only(SIGRTMIN);
    sigaddset(&set, SIGRTMIN + 1);
    for (int i = 0; i < 6; i++) {
        EXPECT(sigqueue(getpid(), SIGRTMIN + i % 2, (union sigval){i}) == 0);
        EXPECT(sigqueue(getpid(), SIGUSR1, (union sigval){i + 10}) == 0);
    }
    EXPECT(pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){20}) == 0);
    fork_point(&input, 0);
    for (int i = 0; i < 6; i++) {
        EXPECT(sigwaitinfo(&set, &info) == SIGRTMIN + i / 3);
        EXPECT(info.si_code == SI_QUEUE && info.si_value.sival_int == order[i]);
    }
    // The thread and the process each keep the first of a standard signal.
    EXPECT(take(SIGUSR1, &info) == SIGUSR1 && info.si_value.sival_int == 20);
    EXPECT(take(SIGUSR1, &info) == SIGUSR1 && info.si_value.sival_int == 10);
    EXPECT(FAILS(take(SIGUSR1, &info), EAGAIN));
}

static void *wait_and_suspend(void *unused)
{
    int number;
    sigset_t set = only(SIGRTMIN);
    EXPECT(!is_pending(SIGUSR1)); // that one is the main thread's
    EXPECT(sigwait(&set, &number) == 0 && number == SIGRTMIN && sem_post(&ready) == 0);
    EXPECT(sigfillset(&set) == 0 && sigdelset(&set, SIGUSR1) == 0);
    EXPECT(FAILS(sigsuspend(&set), EINTR) && deliveries == 1);
    EXPECT(raise(SIGUSR1) == 0 && deliveries == 1); // blocked again, and lost with the thread
    return NULL;
}

static void check_waiting(void)
{
    sigset_t set = only(SIGRTMIN);
    struct timespec time = span(MILLISECOND);
    long began = now();
    EXPECT(raise(SIGUSR1) == 0);
    EXPECT(FAILS(sigtimedwait(&set, NULL, &time), EAGAIN) && now() - began >= MILLISECOND);
    pthread_t waiter = start(wait_and_suspend, NULL);
    let_others_run();
    fork_point(&input, 2);
    EXPECT(kill(getpid(), SIGRTMIN) == 0 && sem_wait(&ready) == 0);
    let_others_run();
    fork_point(&input, 3);
    EXPECT(pthread_kill(waiter, SIGUSR1) == 0);
    await_handler();
    join(waiter);
    EXPECT(take(SIGUSR1, NULL) == SIGUSR1 && !is_pending(SIGUSR1));
}

static void *read_byte(void *restarts)
{
    char byte;
    mask(SIG_UNBLOCK, SIGUSR1);
    ssize_t size = read(ends[0], &byte, 1);
    EXPECT(restarts ? size == 1 && deliveries == 3 : size == -1 && errno == EINTR);
    return NULL;
}

static void check_restarting(void)
{
    on_signal(SIGUSR1, note, SA_RESTART);
    pthread_t reader = start(read_byte, ends);
    for (int i = 0; i < 3; i++) {
        let_others_run();
        if (i == 1)
            fork_point(&input, 4);
        EXPECT(pthread_kill(reader, SIGUSR1) == 0);
        await_handler();
    }
    EXPECT(write(ends[1], "x", 1) == 1);
    join(reader);
    on_signal(SIGUSR1, do_nothing, 0);
    interrupt_until_it_ends(start(read_byte, NULL), SIGUSR1);
}

static void *spin_until_signal(void *unused)
{
    mask(SIG_UNBLOCK, SIGUSR1);
    EXPECT(sem_post(&ready) == 0);
    while (!deliveries)
        continue;
    return NULL;
}

static void check_spinning_thread(void)
{
    pthread_t spinner = start(spin_until_signal, NULL);
    EXPECT(sem_wait(&ready) == 0 && pthread_kill(spinner, SIGUSR1) == 0);
    await_handler();
    join(spinner);
}

static void check_ignoring_discards(void)
{
    EXPECT(raise(SIGUSR1) == 0 && kill(getpid(), SIGUSR1) == 0 && is_pending(SIGUSR1));
    EXPECT(signal(SIGUSR1, SIG_IGN) != SIG_ERR && !is_pending(SIGUSR1));
    EXPECT(raise(SIGUSR1) == 0 && is_pending(SIGUSR1)); // ignored, but blocked
}

int main(int argc, char **argv)
{
    static pid_t id;
    const int blocked[] = {SIGUSR1, SIGUSR2, SIGWINCH, SIGRTMIN, SIGRTMIN + 1};
    for (size_t i = 0; i < sizeof blocked / sizeof *blocked; i++)
        mask(SIG_BLOCK, blocked[i]);
    on_signal(SIGUSR1, note, 0);
    on_signal(SIGUSR2, note, SA_ONSTACK);
    EXPECT(sem_init(&ready, 0, 0) == 0 && sem_init(&handled, 0, 0) == 0 && pipe(ends) == 0);
    pthread_t pauser = start(pause_forever, &id);
    EXPECT(sem_wait(&ready) == 0 && kill(getpid(), SIGWINCH) == 0);

    input = read_input(argc, argv);
    EXPECT(!is_pending(SIGUSR1) && !is_pending(SIGRTMIN) && is_pending(SIGWINCH));
    check_queueing();
    check_choice_of_thread(pauser, id);
    check_waiting();
    check_spinning_thread();
    check_restarting();
    check_ignoring_discards();
    EXPECT(take(SIGWINCH, NULL) == SIGWINCH && kill(getpid(), SIGRTMIN) == 0);
    printf("%u\n", digest(&input));
}
