// Sleeps and timers of every kind, measured against the clocks.
#include <semaphore.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include "waiting.h"

static struct input input;
static sem_t notified;
static timer_t early_timer;
static int early_fd;

static struct itimerspec once(long time)
{
    return (struct itimerspec){.it_value = span(time)};
}

static struct itimerspec every(long time)
{
    return (struct itimerspec){span(time), span(time)};
}

static int is_nearly_an_hour(long time)
{
    return time > HOUR / 2 && time <= HOUR + SECOND; // the kernel adds some slack
}

static siginfo_t await_signal(int number)
{
    siginfo_t info;
    sigset_t set = only(number);
    EXPECT(sigwaitinfo(&set, &info) == number);
    return info;
}

static void check_clocks_advance(void)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC,        CLOCK_REALTIME,
                                       CLOCK_BOOTTIME,         CLOCK_MONOTONIC_RAW,
                                       CLOCK_MONOTONIC_COARSE, CLOCK_PROCESS_CPUTIME_ID,
                                       CLOCK_THREAD_CPUTIME_ID};
    static long latest[sizeof clocks / sizeof *clocks];
    struct timespec raw;
    struct timeval day;
    for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++) {
        long time = time_on(clocks[i]);
        EXPECT(time >= latest[i]);
        latest[i] = time;
    }
    EXPECT(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &raw) == 0);
    EXPECT(nanoseconds(raw) >= latest[0] && now() >= nanoseconds(raw));
    EXPECT(gettimeofday(&day, NULL) == 0 && day.tv_sec * 1000000 + day.tv_usec >= latest[1] / 1000);
}

static void check_sleeps(clockid_t clock)
{
    struct timespec time = span(MILLISECOND), invalid = {0, SECOND}, negative = {-1, 0};
    long began = now();
    EXPECT(syscall(SYS_nanosleep, &time, NULL) == 0 && now() - began >= MILLISECOND);
    EXPECT(clock_nanosleep(clock, 0, &time, NULL) == 0 && now() - began >= 2 * MILLISECOND);
    time = soon(clock);
    EXPECT(clock_nanosleep(clock, TIMER_ABSTIME, &time, NULL) == 0);
    EXPECT(time_on(clock) >= nanoseconds(time));
    EXPECT(clock_nanosleep(clock, TIMER_ABSTIME, &time, NULL) == 0);
    EXPECT(FAILS(nanosleep(&invalid, NULL), EINVAL) && FAILS(nanosleep(&negative, NULL), EINVAL));
    EXPECT(FAILS(clock_gettime(99, &time), EINVAL));
}

static void *sleep_briefly(void *unused)
{
    long began = now();
    EXPECT(usleep(5000) == 0 && now() - began >= 5 * MILLISECOND);
    return NULL;
}

static void *sleep_until_interrupted(void *unused)
{
    struct timespec hour = span(HOUR), left = {0, 0}, end = span(now() + HOUR);
    EXPECT(FAILS(nanosleep(&hour, &left), EINTR) && is_nearly_an_hour(nanoseconds(left)));
    left = span(7);
    EXPECT(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, &left) == EINTR);
    EXPECT(nanoseconds(left) == 7);
    return NULL;
}

static void check_sleeping_threads(void)
{
    pthread_t brief = start(sleep_briefly, NULL), endless = start(sleep_until_interrupted, NULL);
    let_others_run();
    fork_point(&input, 0);
    check_clocks_advance();
    join(brief);
    interrupt_until_it_ends(endless, SIGUSR1);
}

static void check_alarm(void)
{
    struct itimerval often = {{0, 500}, {0, 500}}, left;
    EXPECT(getitimer(ITIMER_REAL, &left) == 0 && is_nearly_an_hour(left.it_value.tv_sec * SECOND));
    EXPECT(is_nearly_an_hour(alarm(0) * SECOND) && alarm(0) == 0);
    long began = now();
    EXPECT(setitimer(ITIMER_REAL, &often, &left) == 0 && !timerisset(&left.it_value));
    EXPECT(await_signal(SIGALRM).si_code == SI_KERNEL);
    fork_point(&input, 1);
    EXPECT(await_signal(SIGALRM).si_code == SI_KERNEL && now() - began >= MILLISECOND);
    EXPECT(getitimer(ITIMER_REAL, &left) == 0 && left.it_interval.tv_usec == 500);
    often.it_value.tv_usec = 1000000;
    EXPECT(FAILS(setitimer(ITIMER_REAL, &often, NULL), EINVAL));
}

static timer_t start_timer(struct sigevent event, struct itimerspec setting)
{
    timer_t timer;
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    EXPECT(timer_settime(timer, 0, &setting, NULL) == 0);
    return timer;
}

static void check_signalling_timer(void)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value = {42}};
    struct itimerspec left;
    long began = now();
    timer_t timer = start_timer(event, every(MILLISECOND));
    fork_point(&input, 2);
    EXPECT(usleep(3000) == 0);
    siginfo_t info = await_signal(SIGRTMIN);
    EXPECT(info.si_code == SI_TIMER && info.si_value.sival_int == 42 && info.si_overrun >= 2);
    EXPECT(timer_getoverrun(timer) == info.si_overrun);
    EXPECT(now() - began >= (info.si_overrun + 1) * MILLISECOND);
    EXPECT(timer_gettime(timer, &left) == 0 && nanoseconds(left.it_interval) == MILLISECOND);
    EXPECT(timer_delete(timer) == 0 && FAILS(timer_gettime(timer, &left), EINVAL));
}

static void notify(union sigval semaphore)
{
    EXPECT(gettid() != getpid() && sem_post(semaphore.sival_ptr) == 0);
}

static void check_thread_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = notify,
                             .sigev_value.sival_ptr = &notified};
    long began = now();
    EXPECT(sem_init(&notified, 0, 0) == 0);
    timer_t timer = start_timer(event, once(MILLISECOND));
    fork_point(&input, 3);
    EXPECT(sem_wait(&notified) == 0 && now() - began >= MILLISECOND && timer_delete(timer) == 0);
}

static void check_silent_timer(void)
{
    struct itimerspec brief = once(MILLISECOND / 2), left;
    EXPECT(timer_gettime(early_timer, &left) == 0 && is_nearly_an_hour(nanoseconds(left.it_value)));
    EXPECT(timer_settime(early_timer, 0, &brief, NULL) == 0 && usleep(1000) == 0);
    EXPECT(timer_gettime(early_timer, &left) == 0 && nanoseconds(left.it_value) == 0);
}

static void check_timer_descriptors(void)
{
    uint64_t count;
    struct itimerspec setting = every(MILLISECOND), left;
    long began = now();
    EXPECT(FAILS(read(early_fd, &count, 8), EAGAIN) && FAILS(read(early_fd, &count, 4), EINVAL));
    EXPECT(timerfd_settime(early_fd, 0, &setting, &left) == 0);
    EXPECT(is_nearly_an_hour(nanoseconds(left.it_value)) && usleep(2000) == 0);
    fork_point(&input, 4);
    EXPECT(poll(&(struct pollfd){early_fd, POLLIN, 0}, 1, -1) == 1);
    EXPECT(read(early_fd, &count, 8) == 8 && count >= 2);
    EXPECT(now() - began >= (long)count * MILLISECOND);

    int fd = timerfd_create(CLOCK_REALTIME, 0);
    setting = once(time_on(CLOCK_REALTIME) + MILLISECOND);
    for (int i = 0; i < 2; i++) { // the second time, the moment has passed
        EXPECT(timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL) == 0);
        EXPECT(read(fd, &count, 8) == 8 && count == 1);
        EXPECT(time_on(CLOCK_REALTIME) >= nanoseconds(setting.it_value));
        EXPECT(timerfd_gettime(fd, &left) == 0 && nanoseconds(left.it_value) == 0);
    }
}

int main(int argc, char **argv)
{
    struct itimerspec hour = once(HOUR);
    on_signal(SIGUSR1, do_nothing, SA_RESTART);
    mask(SIG_BLOCK, SIGALRM);
    mask(SIG_BLOCK, SIGRTMIN);
    alarm(HOUR / SECOND);
    early_timer = start_timer((struct sigevent){.sigev_notify = SIGEV_NONE}, hour);
    early_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    EXPECT(timerfd_settime(early_fd, 0, &hour, NULL) == 0);
    check_clocks_advance();

    input = read_input(argc, argv);
    EXPECT(!is_pending(SIGALRM) && !is_pending(SIGRTMIN));
    check_sleeps(CLOCK_MONOTONIC);
    check_sleeps(CLOCK_REALTIME);
    check_sleeping_threads();
    check_alarm();
    check_signalling_timer();
    check_thread_timer();
    check_silent_timer();
    check_timer_descriptors();
    check_clocks_advance();
    printf("%u\n", digest(&input));
}
