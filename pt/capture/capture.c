#include "pt/capture/capture.h"

#include <errno.h>
#include <stdlib.h>

#include "pt/packet.h"

#define PAGE_AND_RECORDS (RING_PAGE_SIZE + CAPTURE_RECORDS_SIZE)

// The CPU can stop only at the end of a chunk, so a run is sure of all the buffer but one chunk.
// Each chunk filled costs an interrupt.
#define CHUNKS_PER_BUFFER 8

// Nanoseconds that the kernel's two clocks may drift apart in a run. Reaching user space on another
// CPU and leaving it again takes longer.
#define UNTRACED_SLACK_NANOS 500

static bool succeeded(int result, enum capture_step step, struct error *error)
{
    if (result < 0)
        refusal_explain(error, step, -result);
    return result >= 0;
}

static struct perf_event_attr user_space_event(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

// Each fork copies the event, filters included, and the copies write to our buffer. A copy is
// dropped at an exec, since another program's code could lie within the filters.
static struct perf_event_attr trace_event(const struct pmu *pmu, size_t buffer_size)
{
    struct perf_event_attr attr = user_space_event(pmu->type, pmu->config);
    attr.inherit = attr.remove_on_exec = attr.disabled = 1;
    attr.aux_watermark = (uint32_t)(buffer_size / CHUNKS_PER_BUFFER);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    // Records of forks, exits and new code, and on every record the task that was running.
    attr.task = attr.mmap = attr.sample_id_all = 1;
    attr.sample_type = PERF_SAMPLE_TID;
    return attr;
}

struct refusal capture_probe(const struct pmu *pmu, const struct perf_calls *calls)
{
    calls = calls ? calls : &linux_perf_calls;
    struct perf_event_attr attr = trace_event(pmu, CAPTURE_DEFAULT_BUFFER);
    int event = calls->open(calls->context, &attr, 0, -1), result = 0;
    if (event < 0)
        return refusal_find(CAPTURE_OPEN, -event);
    if (pmu->address_ranges)
        result =
            calls->ioctl(calls->context, event, PERF_EVENT_IOC_SET_FILTER, "filter 0x10000/0x1000");
    calls->close(calls->context, event);
    return refusal_find(CAPTURE_FILTER, -result);
}

// The kernel maps an inherited event only if it is bound to one CPU.
static bool open_event(struct capture *capture, struct error *error)
{
    struct perf_event_attr attr = trace_event(&capture->pmu, capture->buffer_size);
    const struct perf_calls *calls = capture->calls;
    capture->event = calls->open(calls->context, &attr, capture->server, capture->cpu);
    return succeeded(capture->event, CAPTURE_OPEN, error);
}

static void close_event(struct capture *capture)
{
    const struct perf_calls *calls = capture->calls;
    if (capture->aux)
        calls->unmap(calls->context, capture->aux, capture->buffer_size);
    if (capture->page)
        calls->unmap(calls->context, capture->page, PAGE_AND_RECORDS);
    if (capture->event >= 0)
        calls->close(calls->context, capture->event);
    capture->aux = capture->page = NULL;
    capture->event = -1;
}

static int map_buffer(struct capture *capture)
{
    const struct perf_calls *calls = capture->calls;
    int result = calls->map(calls->context, capture->event, 0, PAGE_AND_RECORDS, &capture->page);
    if (result < 0)
        return result;

    struct perf_event_mmap_page *page = capture->page;
    page->aux_offset = PAGE_AND_RECORDS;
    page->aux_size = capture->buffer_size;
    return calls->map(calls->context, capture->event, PAGE_AND_RECORDS, capture->buffer_size,
                      &capture->aux);
}

// Halves the buffer until the kernel grants it. The size of a chunk is fixed when the event is
// opened, so each try takes a new event.
static bool open_buffer(struct capture *capture, struct error *error)
{
    while (open_event(capture, error)) {
        int result = map_buffer(capture);
        bool too_large = result == -EPERM || result == -ENOMEM;
        if (!too_large || capture->buffer_size == CAPTURE_MIN_BUFFER)
            return succeeded(result, CAPTURE_MAP, error);
        close_event(capture);
        capture->buffer_size /= 2;
    }
    return false;
}

// If a child inherits all of its parent's events, the kernel may swap the two sets instead of
// switching them, and the child would go on with the server's trace, without a PSB of its own. One
// event that is not inherited anchors the set to the server.
static bool open_anchor(struct capture *capture, struct error *error)
{
    struct perf_event_attr attr = user_space_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    capture->anchor = capture->calls->open(capture->calls->context, &attr, capture->server, -1);
    return succeeded(capture->anchor, CAPTURE_OPEN, error);
}

static int control(const struct capture *capture, unsigned long request, const char *argument)
{
    return capture->calls->ioctl(capture->calls->context, capture->event, request, argument);
}

// How long the tasks have run untraced since the last call. No record tells of a task that moves
// to another CPU, or of an event that found the PMU taken, but both stop only one of its clocks.
static bool measure_untraced(struct capture *capture, uint64_t *nanos, struct error *error)
{
    struct event_times times;
    int result = capture->calls->read(capture->calls->context, capture->event, &times);
    if (!succeeded(result, CAPTURE_READ, error))
        return false;

    uint64_t total = times.enabled > times.running ? times.enabled - times.running : 0;
    *nanos = total > capture->untraced_nanos ? total - capture->untraced_nanos : 0;
    capture->untraced_nanos = total;
    return true;
}

static bool apply_plan(const struct capture *capture, const struct filter_plan *plan,
                       struct error *error)
{
    if (capture->pmu.address_ranges == 0)
        return true; // the kernel would refuse even an empty list
    char *text = filter_plan_text(plan);
    bool ok = succeeded(control(capture, PERF_EVENT_IOC_SET_FILTER, text), CAPTURE_FILTER, error);
    free(text);
    return ok;
}

static bool start_event(struct capture *capture, struct error *error)
{
    uint64_t before_the_run;
    if (!open_buffer(capture, error) ||
        !ring_open(&capture->ring, capture->page, capture->aux, (uint32_t)capture->server, error))
        return false;
    // The driver counts its room in whole pages. If that ends in the chunk that it is writing, it
    // marks the chunk before as the last, and the CPU goes on for a whole lap.
    capture->ring.margin = capture->buffer_size / CHUNKS_PER_BUFFER + RING_PAGE_SIZE;
    return apply_plan(capture, &capture->plan, error) &&
           succeeded(control(capture, PERF_EVENT_IOC_ENABLE, NULL), CAPTURE_ENABLE, error) &&
           measure_untraced(capture, &before_the_run, error);
}

bool capture_open(struct capture *capture, const struct capture_options *options,
                  struct error *error)
{
    const struct perf_calls *calls = options->calls ? options->calls : &linux_perf_calls;
    *capture = (struct capture){.buffer_size = CAPTURE_MIN_BUFFER,
                                .calls = calls,
                                .server = options->server,
                                .cpu = options->cpu,
                                .event = -1,
                                .anchor = -1};
    size_t wanted = options->buffer_size ? options->buffer_size : CAPTURE_DEFAULT_BUFFER;
    while (capture->buffer_size < wanted && capture->buffer_size < CAPTURE_MAX_BUFFER)
        capture->buffer_size *= 2;
    if (!pmu_read(&capture->pmu, options->sys_root ? options->sys_root : "/sys", error))
        return false;

    capture->plan =
        filter_plan_make(options->code, options->code_count, capture->pmu.address_ranges);
    bool ok =
        succeeded(calls->pin(calls->context, options->server, options->cpu), CAPTURE_PIN, error) &&
        start_event(capture, error) && open_anchor(capture, error);
    if (!ok)
        capture_close(capture);
    return ok;
}

void capture_close(struct capture *capture)
{
    if (!capture->calls)
        return;
    ring_close(&capture->ring);
    close_event(capture);
    if (capture->anchor >= 0)
        capture->calls->close(capture->calls->context, capture->anchor);
    *capture = (struct capture){0};
}

bool capture_set_filters(struct capture *capture, const struct filter_range *code, size_t count,
                         struct error *error)
{
    struct filter_plan plan = filter_plan_make(code, count, capture->pmu.address_ranges);
    bool ok = apply_plan(capture, &plan, error);
    if (ok)
        capture->plan = plan;
    return ok;
}

// A child's event is new, and the first start of an event forces a PSB. Only padding may precede
// it. Even a run that never enters the filters has one, so an empty trace is a lost trace.
static bool opens_with_sync(const struct run_trace *trace)
{
    size_t padding = 0;
    while (padding < trace->size && trace->bytes[padding] == 0)
        padding++;
    return trace->size - padding >= PSB_SIZE &&
           memcmp(trace->bytes + padding, PSB_BYTES, PSB_SIZE) == 0;
}

bool capture_collect(struct capture *capture, struct run_trace *trace, struct error *error)
{
    uint64_t untraced;
    if (!measure_untraced(capture, &untraced, error))
        return false;

    *trace = ring_take(&capture->ring);
    // An event that cannot start on a full buffer stops the same clock.
    if (untraced > UNTRACED_SLACK_NANOS && !(trace->flaws & TRACE_TRUNCATED))
        trace->flaws |= TRACE_UNTRACED;
    if (!opens_with_sync(trace) && !(trace->flaws & TRACE_TRUNCATED))
        trace->flaws |= TRACE_NO_SYNC;
    capture->spoiled = trace->flaws != 0;
    // An exec takes the event away before it can be recorded, and with it the record of the exit.
    if (capture->ring.run.worker && !(trace->flaws & ~(unsigned)TRACE_NO_SYNC))
        trace->flaws |= TRACE_EXEC;
    return true;
}

// Any flaw can hide a truncation, after which the kernel disables the event that it met, now or at
// some later switch. That may be the server's, which all later children copy. Enabling it again
// can come too early, so it is replaced.
bool capture_prepare(struct capture *capture, struct error *error)
{
    if (!capture->spoiled)
        return true;
    // Pages that have been touched fill faster, which the next try may need.
    struct ring *ring = &capture->ring, old = *ring;
    ring->packets = NULL;
    ring_close(ring);
    close_event(capture);
    capture->spoiled = !start_event(capture, error);
    ring->packets = old.packets;
    ring->capacity = old.capacity;
    return !capture->spoiled;
}
