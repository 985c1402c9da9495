#include "target/exit_check.h"

#include <stdlib.h>
#include <sys/param.h>

#include "backends/native/inspection.h"
#include "backends/native/rust.h"
#include "base/memory.h"
#include "coverage/fault_map.h"
#include "exec/runs.h"
#include "model/program.h"

enum {
    LEAST_TIMEOUT_MS = 10000 // for a native run, which also loads the program
};

struct checker {
    struct exit_check check;
    const struct executor_setup *setup;
    bool has_rust, has_searched_target;
    size_t searched_modules;
    struct fault_map panics, exits; // the runs with Rust's status that turned out to be either
};

// Modules come as the target loads them, and some back ends list none.
static bool has_rust(struct checker *self)
{
    const struct module_list *modules = self->setup->modules;
    struct image image;
    struct error ignored;
    if (!self->has_searched_target && image_open(&image, self->setup->program->path, &ignored)) {
        self->has_rust = rust_is_in(&image);
        image_close(&image);
    }
    self->has_searched_target = true;
    while (!self->has_rust && self->searched_modules < modules->count)
        self->has_rust = rust_is_in(&modules->items[self->searched_modules++]->image);
    return self->has_rust;
}

static bool ask_crash_handler(struct checker *self, struct request request, struct input input,
                              struct run *run, struct error *error)
{
    request.timeout_ms = MAX(request.timeout_ms, LEAST_TIMEOUT_MS);
    struct inspection inspection;
    bool ok =
        inspection_open_once(&inspection, self->setup, input,
                             (struct inspection_plan){request, .watches = WATCH_PANIC}, error);
    bool panicked = ok && inspection_shows_panic(&inspection);
    bool was_stopped = inspection.run.outcome == OUTCOME_LOST && !inspection.run.why_lost;
    inspection_close(&inspection);
    if (!ok)
        return false;
    if (was_stopped && !panicked) {
        *run = (struct run){.outcome = OUTCOME_LOST, .read_input = true};
        return true;
    }
    if (run->edges.count)
        fault_map_add(panicked ? &self->panics : &self->exits, run->edges);
    if (panicked)
        run_blame_exit(run, CRASH_PANIC);
    return true;
}

static bool check_panic(struct checker *self, struct request request, struct input input,
                        struct run *run, struct error *error)
{
    bool like_panic = !fault_map_is_new(&self->panics, run->edges);
    bool like_exit = !fault_map_is_new(&self->exits, run->edges);
    if (!run->edges.count || like_panic == like_exit)
        return ask_crash_handler(self, request, input, run, error);
    if (like_panic)
        run_blame_exit(run, CRASH_PANIC);
    return true;
}

static bool apply(struct exit_check *check, struct request request, const struct input *inputs,
                  size_t count, struct run *runs, struct error *error)
{
    struct checker *self = (struct checker *)check;
    for (size_t i = 0; i < count; i++) {
        struct run *run = &runs[i];
        if (run->outcome != OUTCOME_EXIT)
            continue;
        if (self->setup->config->crash_exits.has[(uint8_t)run->code])
            run_blame_exit(run, CRASH_EXIT);
        else if (run->code == RUST_PANIC_STATUS && has_rust(self) &&
                 !check_panic(self, request, inputs[i], run, error))
            return false;
    }
    return true;
}

struct exit_check *exit_check_open(const struct executor_setup *setup)
{
    return duplicate(&(struct checker){{apply}, .setup = setup}, sizeof(struct checker));
}

void exit_check_close(struct exit_check *check)
{
    struct checker *self = (struct checker *)check;
    if (!self)
        return;
    fault_map_close(&self->panics);
    fault_map_close(&self->exits);
    free(self);
}
