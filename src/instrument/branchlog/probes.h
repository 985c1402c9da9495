// Code that logs each transfer of control that Intel PT would report.
//
// The entry is written ahead of the branch's own translation, by code that works out for itself
// where the branch will go. So it does not matter how branches are linked; and since signals come
// only at points, an entry and its branch happen together or not at all.
#pragma once

#include "translate/translator.h"

extern const struct instrumenter branchlog_probes;
