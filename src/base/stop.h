// Requests to stop, from the user or from the clock, turned into a flag.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <time.h>

// From now on SIGINT, SIGTERM and SIGHUP set the flag, and a closed pipe or an oversized file is a
// failed write rather than the end.
void stop_listen(void);

// From now on those signals end the program, as has any that came before.
void stop_at_once(void);

// Sets the flag, to SIGALRM, this long from now; 0 is never. Replaces an earlier call.
void stop_after(unsigned seconds);

// Holds 0, or the first signal that asked us to stop. SIGBUS says that a file of the target has
// been overwritten.
const volatile sig_atomic_t *stop_flag(void);

// A limit on one wait, which stops nothing else. There can be one at a time.
struct deadline {
    const volatile sig_atomic_t *flag; // like stop_flag(), but also set once the time has passed
    timer_t timer;
    bool has_timer;
    struct sigaction earlier_action;
};

void deadline_open(struct deadline *deadline, unsigned seconds);
// Whether the flag was set by the time alone. From here on it only follows stop_flag().
bool deadline_close(struct deadline *deadline);

// Dies as if by this signal, without a core dump.
_Noreturn void stop_by_signal(int number);
