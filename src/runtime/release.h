// Has the kernel take over in the middle of a run, before a call that the runtime cannot follow.
// All that was emulated becomes real: descriptors, files, timers, signals and threads. From then on
// the kernel sees the guest's calls as they are, and the worker ends with the run.
#pragma once

#include "runtime/thread.h"

void release_to_kernel(struct guest *guest);
