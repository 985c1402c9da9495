// A core of our own. Children inherit it, and a hand-over to the target within one core is several
// times faster than one between two.
#pragma once

#include <sched.h>
#include <stdbool.h>

struct affinity {
    int cpu;           // the core that we are bound to, or -1
    int claim;         // a descriptor that reserves it, or -1
    cpu_set_t allowed; // as it was before; empty if we changed nothing
};

// How many cores this process can keep busy: those allowed, less the taken ones if `only_free`,
// within its control group's quota.
unsigned affinity_count_cores(bool only_free);

// If `want_free_core`, binds this process to the best allowed core to which no other program is
// bound, if there is one. A process that is allowed a single core has that one, free or not.
void affinity_open(struct affinity *affinity, bool want_free_core);
// Undoes the binding. Does nothing to a zeroed or closed affinity.
void affinity_close(struct affinity *affinity);
