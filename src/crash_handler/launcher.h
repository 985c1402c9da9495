// A static program takes no preloaded library. So when the target starts one, as a wrapper script
// does, the crash handler's loader is started in its place.
#pragma once

#include "abi/crash_dump.h"

void launcher_open(struct crash_dump *dump);
