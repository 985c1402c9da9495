#include "triage/bug.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/progress_lines.h"
#include "base/redact.h"
#include "base/text.h"
#include "exec/dialogue_text.h"
#include "exec/session_player.h"
#include "seeds/sessions.h"
#include "triage/minimise_crash.h"
#include "triage/reproducer.h"

enum {
    STEADINESS_TRIES = 8, // a crash that comes every other time passes once in 256
    FLOOD_TRIES = 1,      // for one that fills all the memory that is allowed
    HANG_TRIES = 2,
    MINIMISE_LIMIT_MS = 10000, // for each bug; tmin has no limit
};

struct trial {
    unsigned tries, repeats;
    struct diagnosis first; // of the first try, if that repeated
};

static unsigned tries_for(const struct diagnosis *diagnosis)
{
    if (diagnosis->kind == BUG_HANG)
        return HANG_TRIES;
    return diagnosis_is_flood(diagnosis) ? FLOOD_TRIES : STEADINESS_TRIES;
}

static bool try_input(struct replayer *replayer, struct input input,
                      const struct diagnosis *diagnosis, struct trial *trial, struct error *error)
{
    *trial = (struct trial){.first = *diagnosis};
    for (; trial->tries < tries_for(diagnosis); trial->tries++) {
        struct examination examination;
        if (!(trial->tries ? replayer_repeat_briefly : replayer_repeat)(replayer, input, diagnosis,
                                                                        &examination, error))
            return false;
        if (replayer_must_stop(replayer))
            break;
        bool repeats = examination_confirms(&examination, diagnosis);
        trial->repeats += repeats;
        if (repeats && trial->tries == 0)
            trial->first = examination.diagnosis;
    }
    return true;
}

bool bug_nominate(struct bug *bug, size_t index, const struct diagnosis *diagnosis,
                  struct replayer *replayer, struct error *error)
{
    const char *path = bug->inputs[index];
    uint8_t *data;
    size_t size;
    struct trial trial;
    bool ok = file_read(path, INPUT_MAX_SIZE, &data, &size, error) &&
              try_input(replayer, (struct input){data, (uint32_t)size}, diagnosis, &trial, error);
    if (!ok || (bug->data && trial.repeats <= bug->repeats)) {
        free(data);
        return ok;
    }
    free(bug->data);
    bug->data = data;
    bug->size = bug->original_size = (uint32_t)size;
    bug->diagnosis = *diagnosis;
    bug->severity = diagnosis_severity(diagnosis);
    bug->tries = trial.tries;
    bug->repeats = trial.repeats;
    bug->inputs[index] = bug->inputs[0];
    bug->inputs[0] = path;
    return true;
}

// Takes over `data`, which replaces the bug's input if it is no longer and shows the bug every
// time, and at least `min_repeats` times if we are told to stop.
static bool adopt(struct bug *bug, uint8_t *data, size_t size, unsigned min_repeats,
                  struct replayer *replayer, struct error *error)
{
    struct trial trial = {0};
    bool ok = size > bug->size || try_input(replayer, (struct input){data, (uint32_t)size},
                                            &bug->diagnosis, &trial, error);
    if (!ok || size > bug->size || trial.repeats < trial.tries || trial.repeats < min_repeats) {
        free(data);
        return ok;
    }
    free(bug->data);
    bug->data = data;
    bug->size = (uint32_t)size;
    bug->diagnosis = trial.first;
    return true;
}

struct watch {
    const struct bug *bug;
    const struct replayer *replayer;
    struct progress_lines pace;
    uint32_t told_size; // in the last line
};

static bool proceed(void *watcher, const struct shrink *shrink)
{
    struct watch *watch = watcher;
    if (progress_lines_due(&watch->pace) && shrink->size != watch->told_size) {
        watch->told_size = shrink->size;
        log_note(watch->replayer->log, "minimising %s (%s): %u of %u bytes are left",
                 watch->bug->id, bug_kind_name(watch->bug->diagnosis.kind), shrink->size,
                 watch->bug->original_size);
    }
    return !replayer_must_stop(watch->replayer) &&
           progress_lines_elapsed_ms(&watch->pace) < MINIMISE_LIMIT_MS;
}

// Goes on from what an earlier triage has left at the bug's path, if that still shows the bug.
static bool resume(struct bug *bug, struct replayer *replayer, struct error *error)
{
    uint8_t *earlier;
    size_t size;
    struct error absent;
    return !file_read(bug->path, INPUT_MAX_SIZE, &earlier, &size, &absent) ||
           adopt(bug, earlier, size, tries_for(&bug->diagnosis), replayer, error);
}

// Sets `*is_refuted` if the result did not show the bug every time, and was dropped.
static bool shrink_bug(struct bug *bug, struct replayer *replayer, bool in_haste, bool *is_refuted,
                       struct error *error)
{
    struct watch watch = {bug, replayer, .told_size = UINT32_MAX};
    struct shrink shrink = {duplicate(bug->data, bug->size), bug->size,
                            .is_session = takes_sessions(&replayer->target->setup),
                            .proceed = proceed, .watcher = &watch};
    replayer->is_hasty = in_haste;
    bool ok = minimise_crash(&shrink, replayer, &bug->diagnosis, error);
    replayer->is_hasty = *is_refuted = false;
    if (!ok || (shrink.size == bug->size && memcmp(shrink.data, bug->data, bug->size) == 0)) {
        free(shrink.data);
        return ok;
    }
    const uint8_t *before = bug->data;
    ok = adopt(bug, shrink.data, shrink.size, 0, replayer, error);
    *is_refuted = bug->data == before;
    return ok;
}

// A loop that is only slow, and not endless, needs the whole time-out at each step.
static bool minimise(struct bug *bug, struct replayer *replayer, struct error *error)
{
    bool in_haste = bug->diagnosis.kind == BUG_HANG, is_refuted;
    return shrink_bug(bug, replayer, in_haste, &is_refuted, error) &&
           (!in_haste || !is_refuted || shrink_bug(bug, replayer, false, &is_refuted, error));
}

// Gives the path of the minimised input, or NULL if it could not be stored.
static char *store(const struct bug *bug, char *path, const struct triage_setup *setup)
{
    struct error why;
    if (mkdir(setup->output, S_IRWXU) != 0 && errno != EEXIST)
        error_set(&why, "cannot make %s: %s", setup->output, strerror(errno));
    else if (takes_sessions(&setup->target->setup)
                 ? session_save(path, (struct input){bug->data, bug->size}, file_replace, &why)
                 : file_replace(path, bug->data, bug->size, &why))
        return path;
    log_note(setup->log, "%s; -o names another folder for minimised inputs", why.message);
    free(path);
    return NULL;
}

// Gives their folder. If that cannot be made, the minimised input is of no use.
static char *store_sidecars(struct bug *bug, const struct triage_setup *setup)
{
    char *folder = format_string("%s.sidecars", bug->path);
    if (input_context_save(contexts_selected(&setup->target->contexts), AT_FDCWD, folder))
        return folder;
    log_note(setup->log, "cannot write %s: %s; -o names another folder for minimised inputs",
             folder, strerror(errno));
    free(folder);
    free(bug->path);
    return bug->path = NULL;
}

static bool record_dialogue(struct bug *bug, const struct replayer *replayer, struct error *error)
{
    const struct target *target = replayer->target;
    if (!takes_sessions(&target->setup) || diagnosis_is_flood(&bug->diagnosis))
        return true;
    struct request request = replayer->request;
    request.keeps_dialogue = true;
    if (bug_hangs(bug))
        request.timeout_ms = replayer->hang_ms;
    struct run run;
    if (!executor_run(target->native, request, &(struct input){bug->data, bug->size}, 1, &run,
                      error))
        return false;
    char *text = dialogue_text(run.dialogue);
    char *redacted = redact_text(text, target->config->environment.assignments);
    bug->dialogue = *text ? dialogue_text_shorten(redacted) : NULL;
    free(redacted);
    free(text);
    return true;
}

bool bug_make_reproducer(struct bug *bug, struct replayer *replayer,
                         const struct triage_setup *setup, struct error *error)
{
    const struct input_context *context = contexts_selected(&setup->target->contexts);
    const char *extension = context->extension;
    if (setup->output && !bug_is_flaky(bug) && !replayer_must_stop(replayer)) {
        bug->path = format_string("%s/%s-%s%s%s", setup->output, bug_kind_id(bug->diagnosis.kind),
                                  bug->id, extension ? "." : "", extension ? extension : "");
        if (!resume(bug, replayer, error))
            return false;
        if (replayer_must_stop(replayer)) { // an earlier file is neither trusted nor replaced
            free(bug->path);
            bug->path = NULL;
        } else if (minimise(bug, replayer, error)) {
            bug->path = store(bug, bug->path, setup);
        } else {
            return false;
        }
    }
    const char *sidecars = setup->target->config->sidecars;
    char *copies =
        bug->path && context->sidecar_count && !sidecars ? store_sidecars(bug, setup) : NULL;
    if (!bug->path)
        bug->path = format_string("%s", bug->inputs[0]);
    bug->command = reproducer_line(setup->target, setup->directory, bug->path,
                                   copies ? copies : sidecars, &bug->diagnosis);
    free(copies);
    return record_dialogue(bug, replayer, error);
}

static void put_place(FILE *out, const struct frame *frame)
{
    if (frame->function)
        fprintf(out, " in %s", frame->function);
    if (frame->file)
        fprintf(out, " at %s:%d", basename(frame->file), frame->line);
    else if (frame->module)
        fprintf(out, " at %s+0x%" PRIx64, basename(frame->module), frame->address);
}

// The line that a panic names is more exact than debug information, and needs none.
static void name_raiser(struct frame_list *frames, const struct source_line *raised)
{
    if (!frames->count) {
        RESERVE(frames->items, frames->capacity, 1);
        frames->items[frames->count++] = (struct frame){0};
    }
    struct frame *frame = &frames->items[frames->culprit];
    while (frame->inlined && frame->line != raised->line)
        frame++;
    frames->culprit = (size_t)(frame - frames->items);
    free(frame->file);
    frame->file = format_string("%s", raised->file);
    frame->line = raised->line;
    if (*raised->function) {
        free(frame->function);
        frame->function = format_string("%s", raised->function);
    }
}

void bug_describe(struct bug *bug, struct symbols *symbols)
{
    const struct diagnosis *diagnosis = &bug->diagnosis;
    symbols_describe(symbols, &diagnosis->where, &bug->backtrace);
    symbols_describe(symbols, &diagnosis->allocated, &bug->allocated);
    symbols_describe(symbols, &diagnosis->freed, &bug->freed);
    symbols_describe(symbols, &diagnosis->other_thread, &bug->other_thread);
    if (*diagnosis->raised.file)
        name_raiser(&bug->backtrace, &diagnosis->raised);

    struct draft title;
    FILE *out = draft_open(&title);
    fputs(bug_kind_name(diagnosis->kind), out);
    if (diagnosis->access && diagnosis->kind != BUG_STACK_EXHAUSTION &&
        diagnosis->kind != BUG_WILD_JUMP)
        fprintf(out, " (%s)", access_name(diagnosis->access));
    if (diagnosis->kind == BUG_EXIT)
        fprintf(out, " (status %d)", diagnosis->exit_status);
    if (bug->backtrace.count)
        put_place(out, &bug->backtrace.items[bug->backtrace.culprit]);
    bug->title = text_printable(draft_finish(&title));
    free(title.text);
}

void bug_close(struct bug *bug)
{
    frames_close(&bug->backtrace);
    frames_close(&bug->allocated);
    frames_close(&bug->freed);
    frames_close(&bug->other_thread);
    free(bug->title);
    free(bug->inputs);
    free(bug->data);
    free(bug->path);
    free(bug->command);
    free(bug->dialogue);
    free(bug->core);
    free(bug->debug_command);
}
