// /proc/self/fd, opened as a folder. Daemons read it to close what they have inherited.
#pragma once

#include "runtime/thread.h"

long descriptor_list_open(struct guest *guest, int flags);
