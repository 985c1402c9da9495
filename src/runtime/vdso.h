// Gives the guest a copy of the kernel's vDSO whose functions make system calls, which we see.
#pragma once

#include "runtime/bare.h"

uint64_t vdso_replace(uint64_t original);
