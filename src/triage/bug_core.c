#include "triage/bug_core.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/redact.h"
#include "triage/core_file.h"
#include "triage/reproducer.h"

// Hidden, so that the output folder can still serve as a folder of inputs.
#define FOLDER ".cores"

enum {
    FLAKY_TRIES = 8
};

struct core_observer {
    struct observer observer;
    struct symbols *symbols;
    const char *root;
    bool wants_translated; // an examination may have runs of both sorts
    struct core_file file; // of the last look
    struct error why;      // there is none
};

// A thread that has crashed is in the crash handler by now, so its own account stands.
static struct thread_state *all_threads(struct tracee *tracee, const struct held_process *held,
                                        size_t *count)
{
    struct error ignored; // one thread is better than none
    if (!held->is_translated && held->reason == HOLD_CRASH)
        tracee_seize(tracee, &ignored);
    struct thread_state *threads =
        allocate(held->thread_count + tracee->thread_count, sizeof *threads);
    memcpy(threads, held->threads, held->thread_count * sizeof *threads);
    *count = held->thread_count;
    for (size_t i = 0; i < tracee->thread_count; i++)
        if (tracee->threads[i].id != threads->id)
            *count += traced_thread_read(&tracee->threads[i], &threads[*count]);
    return threads;
}

static void look(struct observer *observer, const struct held_process *held)
{
    struct core_observer *self = (struct core_observer *)observer;
    struct tracee tracee;
    if (held->is_translated != self->wants_translated)
        return;
    if (tracee_open(&tracee, held->pid, &self->why)) {
        struct held_process whole = *held;
        struct thread_state *threads = all_threads(&tracee, held, &whole.thread_count);
        whole.threads = threads;
        free(self->file.bytes);
        self->file = core_file_make(&tracee, &whole, self->symbols, self->root);
        free(threads);
    }
    tracee_close(&tracee);
}

// Leaves `self` without a file unless a run has shown the bug.
static bool capture(struct core_observer *self, const struct bug *bug, struct replayer *replayer,
                    struct error *error)
{
    int tries = bug_is_flaky(bug) ? FLAKY_TRIES : 2;
    bool ok = true;
    replayer->observer = &self->observer;
    while (ok && !self->file.bytes && tries-- && !replayer_must_stop(replayer)) {
        struct examination examination;
        ok = replayer_repeat(replayer, (struct input){bug->data, bug->size}, &bug->diagnosis,
                             &examination, error);
        if (!ok || !examination_confirms(&examination, &bug->diagnosis)) {
            free(self->file.bytes);
            self->file.bytes = NULL;
        }
    }
    replayer->observer = NULL;
    return ok;
}

static bool store(struct core_observer *self, const char *path, const struct triage_setup *setup)
{
    char *folder = format_string("%s/" FOLDER, setup->output);
    mkdir(setup->output, S_IRWXU); // a failure shows in the writing
    mkdir(folder, S_IRWXU);
    free(folder);
    redact_bytes(self->file.bytes, self->file.size, setup->target->config->environment.assignments);
    return file_replace(path, self->file.bytes, self->file.size, &self->why);
}

bool bug_make_core(struct bug *bug, struct replayer *replayer, const struct triage_setup *setup,
                   struct error *error)
{
    const struct diagnosis *diagnosis = &bug->diagnosis;
    if (!setup->output || diagnosis_is_flood(diagnosis))
        return true;
    struct core_observer self = {{look},
                                 replayer->symbols,
                                 setup->target->program.root,
                                 .wants_translated = diagnosis->by_checker || diagnosis->schedule};
    error_set(&self.why, "the target could not be stopped there");
    if (!capture(&self, bug, replayer, error))
        return false;

    char *path = format_string("%s/" FOLDER "/%s-%s.core", setup->output,
                               bug_kind_id(diagnosis->kind), bug->id);
    if (self.file.bytes && store(&self, path, setup)) {
        bug->core = path;
        bug->debug_command =
            debugger_line(setup->target, setup->directory, self.file.program, path);
    } else {
        if (diagnosis->where.count && !replayer_must_stop(replayer))
            log_note(setup->log, "no core file for %s: %s", bug->id, self.why.message);
        free(path);
    }
    free(self.file.bytes);
    return true;
}
