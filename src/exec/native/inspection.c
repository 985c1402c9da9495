// The first run disturbs the target least. How it ends says what a second one is to watch.
#include "exec/native/inspection.h"

#include "exec/native/rust.h"

struct inquiry {
    const struct harness *harness;
    struct input input;
    struct error *error;
};

bool inquest_shows_panic(const struct inquest *inquest)
{
    struct rust_panic panic;
    return inquest_has_state(inquest, TESTIMONY_PANIC) || rust_find_panic(inquest->errors, &panic);
}

static bool hear(struct inquest *inquest, const struct inquiry *inquiry, struct inquest_plan plan)
{
    plan.timeout_ms = inquiry->harness->native->timeout_ms;
    return inquest_open_once(inquest, inquiry->harness, inquiry->input, plan, inquiry->error);
}

static bool end_alike(const struct run *a, const struct run *b)
{
    return a->outcome == b->outcome && a->code == b->code && a->crash == b->crash;
}

// Runs the target again, and takes the testimony if that says something new. `agrees` may be NULL.
static bool hear_again(struct inquest *inquest, const struct inquiry *inquiry,
                       struct inquest_plan plan, bool *agrees)
{
    struct inquest second;
    bool ok = hear(&second, inquiry, plan), alike = end_alike(&inquest->run, &second.run);
    if (second.testimony && (alike || plan.watches & WATCH_PINNED) &&
        (!inquest->testimony || inquest->testimony->signal != second.testimony->signal)) {
        struct inquest first = *inquest;
        inquest->testimony = second.testimony;
        inquest->samples = second.samples;
        inquest->was_handled = second.was_handled || plan.watches & WATCH_PINNED;
        second.testimony = first.testimony;
        second.samples = first.samples;
    }
    if (agrees)
        *agrees = alike;
    inquest_close(&second);
    return ok;
}

// A target can replace our handlers behind the witness's back, and a static one always does so. Its
// handler may then end it by the same signal, by an abort or by an exit.
static bool may_hide_fault(const struct inquest *inquest)
{
    const struct run *run = &inquest->run;
    if (inquest->has_traceback)
        return false;
    if (inquest->testimony)
        return inquest->is_static && inquest->testimony->signal == SIGABRT;
    return run->outcome == OUTCOME_CRASH ||
           (inquest->is_static && run->outcome == OUTCOME_EXIT && run->code != 0);
}

// Pinning is the last resort, since it stops at a fault that the target would get over.
static bool uncover_fault(struct inquest *inquest, const struct inquiry *inquiry)
{
    bool crashed = inquest->run.outcome == OUTCOME_CRASH, agrees;
    struct inquest_plan plan = {.watches = WATCH_SIGACTION,
                                .extra_signal = crashed ? inquest->run.code : 0};
    if (!hear_again(inquest, inquiry, plan, &agrees))
        return false;
    plan.watches = WATCH_PINNED;
    return agrees || hear_again(inquest, inquiry, plan, NULL);
}

static bool explain_exit(struct inquest *inquest, const struct inquiry *inquiry)
{
    int status = inquest->run.code;
    struct inquest_plan plan = {.exit_status = status};
    if (status == RUST_PANIC_STATUS)
        plan.watches |= WATCH_PANIC;
    if (inquiry->harness->options->crash_exits.has[(uint8_t)status])
        plan.watches |= WATCH_EXIT | (inquest_shows_panic(inquest) ? WATCH_PANIC : 0);
    return !plan.watches || hear_again(inquest, inquiry, plan, NULL);
}

bool inquest_open(struct inquest *inquest, const struct harness *harness, struct input input,
                  bool expects_flood, struct error *error)
{
    const struct inquiry inquiry = {harness, input, error};
    const struct inquest_plan sampling = {.watches = WATCH_MEMORY};
    if (expects_flood) {
        bool ok = hear(inquest, &inquiry, sampling);
        if (!ok || run_is_flood(&inquest->run))
            return ok;
        inquest_close(inquest);
    }
    if (!hear(inquest, &inquiry, (struct inquest_plan){0}))
        return false;
    if (run_is_flood(&inquest->run))
        return expects_flood || hear_again(inquest, &inquiry, sampling, NULL);
    if (may_hide_fault(inquest) && !uncover_fault(inquest, &inquiry))
        return false;
    return inquest->testimony || inquest->run.outcome != OUTCOME_EXIT ||
           explain_exit(inquest, &inquiry);
}
