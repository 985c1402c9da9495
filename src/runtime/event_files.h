// eventfd, timerfd and signalfd.
#pragma once

#include "runtime/thread.h"

// eventfd and eventfd2.
long event_files_create_counter(struct thread *thread, struct syscall *call);
long event_files_create_timer(struct thread *thread, struct syscall *call);
// timerfd_settime and timerfd_gettime.
long event_files_serve_timer(struct thread *thread, struct syscall *call);
// signalfd and signalfd4.
long event_files_watch_signals(struct thread *thread, struct syscall *call);
