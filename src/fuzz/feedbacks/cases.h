// Keeps one input for each case of a switch, though several cases may share their code.
#pragma once

#include "fuzz/host.h"

struct feedback *case_feedback(void);
