// What the driver (abi/driver.h) asks of the runtime in a translated run. With a driver, the entry
// point is where it says, and not the executable's.
#pragma once

#include "runtime/thread.h"

long driver_requests_serve(struct thread *thread, struct syscall *call);
// See EXIT_HOOK.
void driver_requests_follow_hook(struct thread *thread);
