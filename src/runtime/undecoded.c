#include "runtime/undecoded.h"

bool undecoded_absorbs(struct thread *thread, const struct point *point, siginfo_t *info,
                       greg_t *regs)
{
    greg_t start = (greg_t)thread->undecoded;
    if (!start) {
        if (info->si_signo != SIGILL || !point || point->borrowed != POINT_UNDECODED)
            return false;
        thread->undecoded = point->host;
        regs[REG_RIP] += UNDECODED_BYTES;
        regs[REG_EFL] |= TRAP_FLAG;
        return true;
    }

    thread->undecoded = 0;
    regs[REG_EFL] &= ~TRAP_FLAG;
    if (info->si_signo != SIGILL || regs[REG_RIP] != start + UNDECODED_BYTES) {
        regs[REG_RIP] = start + UNDECODED_EXIT;
        return true;
    }
    regs[REG_RIP] = start;
    info->si_addr = (void *)start;
    return false;
}
