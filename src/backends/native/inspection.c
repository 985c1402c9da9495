// The first run disturbs the target least. How it ends says what a second one is to watch.
#include "backends/native/inspection.h"

#include "backends/native/rust.h"

struct subject {
    const struct executor_setup *setup;
    struct request request;
    struct input input;
    struct error *error;
};

bool inspection_shows_panic(const struct inspection *inspection)
{
    struct rust_panic panic;
    return inspection_has_state(inspection, CRASH_DUMP_PANIC) ||
           rust_find_panic(inspection->errors, &panic);
}

static bool inspect(struct inspection *inspection, const struct subject *subject,
                    struct inspection_plan plan)
{
    plan.request = subject->request;
    return inspection_open_once(inspection, subject->setup, subject->input, plan, subject->error);
}

static bool end_alike(const struct run *a, const struct run *b)
{
    return a->outcome == b->outcome && a->code == b->code && a->crash == b->crash;
}

// Runs the target again, and takes the crash dump if that says something new. `agrees` may be NULL.
static bool inspect_again(struct inspection *inspection, const struct subject *subject,
                          struct inspection_plan plan, bool *agrees)
{
    struct inspection second;
    bool ok = inspect(&second, subject, plan), alike = end_alike(&inspection->run, &second.run);
    if (second.dump && (alike || plan.watches & WATCH_PINNED) &&
        (!inspection->dump || inspection->dump->signal != second.dump->signal)) {
        struct inspection first = *inspection;
        inspection->dump = second.dump;
        inspection->plan = second.plan;
        inspection->samples = second.samples;
        inspection->was_handled = second.was_handled || plan.watches & WATCH_PINNED;
        second.dump = first.dump;
        second.samples = first.samples;
    }
    if (agrees)
        *agrees = alike;
    inspection_close(&second);
    return ok;
}

// A target can replace our handlers behind the crash handler's back, and a static one always does
// so. Its handler may then end it by the same signal, by an abort or by an exit.
static bool may_hide_fault(const struct inspection *inspection)
{
    const struct run *run = &inspection->run;
    if (inspection->has_traceback)
        return false;
    if (inspection->dump)
        return inspection->is_static && inspection->dump->signal == SIGABRT;
    return run->outcome == OUTCOME_CRASH ||
           (inspection->is_static && run->outcome == OUTCOME_EXIT && run->code != 0);
}

// Pinning is the last resort, since it stops at a fault that the target would get over.
static bool uncover_fault(struct inspection *inspection, const struct subject *subject)
{
    bool crashed = inspection->run.outcome == OUTCOME_CRASH, agrees;
    struct inspection_plan plan = {.watches = WATCH_SIGACTION,
                                   .extra_signal = crashed ? inspection->run.code : 0};
    if (!inspect_again(inspection, subject, plan, &agrees))
        return false;
    plan.watches = WATCH_PINNED;
    return agrees || inspect_again(inspection, subject, plan, NULL);
}

static bool explain_exit(struct inspection *inspection, const struct subject *subject)
{
    int status = inspection->run.code;
    struct inspection_plan plan = {.exit_status = status};
    if (status == RUST_PANIC_STATUS)
        plan.watches |= WATCH_PANIC;
    if (subject->setup->config->crash_exits.has[(uint8_t)status])
        plan.watches |= WATCH_EXIT | (inspection_shows_panic(inspection) ? WATCH_PANIC : 0);
    return !plan.watches || inspect_again(inspection, subject, plan, NULL);
}

// The input is known to fill memory. So this run may take its time, even if it stalls just when
// its growth is measured.
static bool sample_flood(struct inspection *inspection, struct subject subject)
{
    if (subject.request.timeout_ms && !subject.request.is_punctual)
        subject.request.timeout_ms += FILL_LIMIT_MS;
    return inspect_again(inspection, &subject, (struct inspection_plan){.watches = WATCH_MEMORY},
                         NULL);
}

bool inspection_open(struct inspection *inspection, const struct executor_setup *setup,
                     struct request request, struct input input, bool expects_flood,
                     struct error *error)
{
    const struct subject subject = {setup, request, input, error};
    if (expects_flood) {
        bool ok = inspect(inspection, &subject, (struct inspection_plan){.watches = WATCH_MEMORY});
        if (!ok || run_is_flood(&inspection->run))
            return ok;
        inspection_close(inspection);
    }
    if (!inspect(inspection, &subject, (struct inspection_plan){0}))
        return false;
    if (run_is_flood(&inspection->run))
        return sample_flood(inspection, subject);
    if (may_hide_fault(inspection) && !uncover_fault(inspection, &subject))
        return false;
    return inspection->dump || inspection->run.outcome != OUTCOME_EXIT ||
           explain_exit(inspection, &subject);
}

bool inspection_show(const struct inspection *inspection, const struct executor_setup *setup,
                     struct input input, struct observer *observer, struct error *error)
{
    struct inspection_plan plan = inspection->plan;
    plan.request.observer = observer;
    plan.hold_at = inspection->dump;
    struct inspection held;
    bool ok = inspection_open_once(&held, setup, input, plan, error);
    inspection_close(&held);
    return ok;
}
