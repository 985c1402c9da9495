#include "fuzz/post_processing.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    EXECUTORS = 5 // in struct fuzzer_setup
};

struct proxy {
    struct executor executor;
    struct executor *inner;
    struct post_processing *processing;
};

struct post_processing {
    struct post_processor processor;
    struct proxy proxies[EXECUTORS];
    bool is_suspended;
};

static const struct run dropped = {
    .outcome = OUTCOME_LOST,
    .why_lost = "afl_custom_post_process gave nothing for its input; such inputs are not run",
};

static bool run_processed(struct executor *self, const struct input *inputs, size_t count,
                          struct run *runs, struct error *error);

static void mirror(struct proxy *proxy)
{
    proxy->executor = *proxy->inner;
    proxy->executor.run = run_processed;
    proxy->executor.exit_check = NULL;
    proxy->executor.takes_long_batches = false;
}

static bool run_processed(struct executor *self, const struct input *inputs, size_t count,
                          struct run *runs, struct error *error)
{
    struct proxy *proxy = (struct proxy *)self;
    struct post_processor *processor = &proxy->processing->processor;
    if (proxy->processing->is_suspended)
        return executor_run(proxy->inner, self->request, inputs, count, runs, error);

    struct input outputs[BATCH_MAX_INPUTS], kept[BATCH_MAX_INPUTS];
    post_process(processor, inputs, count, outputs);
    size_t kept_count = 0, bytes = 0, taken = 0;
    for (; taken < count && batch_has_room(kept_count, bytes); bytes += outputs[taken++].size)
        if (outputs[taken].size)
            kept[kept_count++] = outputs[taken];
    struct request request = self->request;
    if (kept_count < count)
        request.known = NULL; // which runs keep their edges goes by their index
    if (!custom_mutators_check(processor->mutators, error) ||
        (kept_count && !executor_run(proxy->inner, request, kept, kept_count, runs, error)))
        return false;
    for (size_t i = count; i-- > 0;)
        runs[i] = i < taken && outputs[i].size ? runs[--kept_count] : dropped;
    mirror(proxy);
    return true;
}

struct post_processing *post_processing_open(struct fuzzer_setup *setup)
{
    struct custom_mutators *mutators = setup->options.custom_mutators;
    if (!mutators || !custom_mutators_have(mutators, HOOK_POST_PROCESS))
        return NULL;
    struct post_processing *processing = allocate(1, sizeof *processing);
    processing->processor.mutators = mutators;
    struct executor **executors[EXECUTORS] = {&setup->executor, &setup->native, &setup->cmplog,
                                              &setup->checker, &setup->scheduled};
    for (size_t i = 0; i < EXECUTORS; i++) {
        struct proxy *proxy = &processing->proxies[i];
        if (!*executors[i])
            continue;
        *proxy = (struct proxy){.inner = *executors[i], .processing = processing};
        mirror(proxy);
        *executors[i] = &proxy->executor;
    }
    return processing;
}

void post_processing_close(struct post_processing *processing)
{
    if (processing)
        post_processor_close(&processing->processor);
    free(processing);
}

struct input post_processing_apply(struct post_processing *processing, struct input input)
{
    struct input output = input;
    if (processing && !processing->is_suspended)
        post_process(&processing->processor, &input, 1, &output);
    return output;
}

void post_processing_suspend(struct post_processing *processing, bool is_suspended)
{
    if (processing)
        processing->is_suspended = is_suspended;
}
