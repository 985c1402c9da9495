#include "pt/capture/run_trace.h"

const char *trace_flaw_text(unsigned flaws)
{
    // Causes have lower bits than the flaws that they bring along.
    switch (flaws & -flaws) {
    case TRACE_CORRUPT:
        return "the trace buffer's bookkeeping is corrupt";
    case TRACE_TRUNCATED:
        return "the run overfilled the trace buffer";
    case TRACE_PARTIAL:
        return "the CPU paused tracing, as some do while a virtual machine runs";
    case TRACE_RECORDS_LOST:
        return "records about the trace were dropped";
    case TRACE_SHARED:
        return "the target has threads or child processes, which pt-soft does not follow";
    case TRACE_EXEC:
        return "the target executed another program";
    case TRACE_UNTRACED:
        return "the target left its CPU, or another tracer held that CPU";
    case TRACE_NO_SYNC:
        return "no sync point opens the trace";
    default:
        return "nothing is missing";
    }
}
