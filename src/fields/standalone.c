#include "fields/standalone.h"

#include "base/clock.h"
#include "fields/infer.h"

struct executors {
    struct field_oracle oracle;
    struct executor *plain, *cmplog;
    struct request request;
    uint64_t deadline;
    struct error *error;
    bool has_failed;
};

static bool run_one(struct field_oracle *oracle, struct input input, bool wants_operands,
                    struct run *run)
{
    struct executors *self = (struct executors *)oracle;
    struct executor *executor = wants_operands && self->cmplog ? self->cmplog : self->plain;
    self->has_failed =
        self->has_failed || !executor_run(executor, self->request, &input, 1, run, self->error);
    return !self->has_failed && !request_is_stopped(&self->request) &&
           clock_micros() < self->deadline;
}

bool fields_of_input(struct field_map *map, struct input input, struct executor *executor,
                     struct executor *cmplog, struct request request, uint64_t micros,
                     struct error *error)
{
    struct executors self = {
        {run_one, 0}, executor, cmplog, request, micros ? clock_micros() + micros : UINT64_MAX,
        error,        false};
    *map = (struct field_map){0};
    if (input.size > 0 && input.size <= MAX_MAPPED_SIZE)
        fields_infer(map, input, &self.oracle);
    return !self.has_failed;
}
