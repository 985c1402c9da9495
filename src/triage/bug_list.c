#include "triage/bug_list.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/progress_lines.h"
#include "triage/classify.h"

#define FILE_NAME  "causes"
#define FIRST_LINE "truzz-pt causes 2\n"
// Its marks mean something else. They can be counted, but not joined with new ones.
#define OLD_FIRST_LINE "truzz-pt causes 1\n"

enum {
    MAX_FILE_BYTES = 16 << 20 // ten times what the most crashes take
};

// A line of the file: ID [MARK...], in decimal and hex. A crash that showed no bug has no mark.
struct entry {
    uint32_t id;
    struct cause cause;
};

struct entry_list {
    struct entry *items;
    size_t count, capacity;
    bool are_old;
};

static bool parse_entry(struct entry *entry, char *line)
{
    if (!isdigit((unsigned char)*line))
        return false;
    *entry = (struct entry){.id = (uint32_t)strtoul(line, &line, 10)};
    struct cause *cause = &entry->cause;
    while (line[0] == ' ' && isxdigit((unsigned char)line[1]) && cause->count < CAUSE_MAX_MARKS)
        cause->marks[cause->count++] = strtoull(line, &line, 16);
    return !*line;
}

// Whatever is no whole line of ours is left out.
static bool read_entries(struct entry_list *entries, const char *instance)
{
    char *text = file_read_record(instance, FILE_NAME, MAX_FILE_BYTES);
    entries->are_old = text && strncmp(text, OLD_FIRST_LINE, strlen(OLD_FIRST_LINE)) == 0;
    bool found = entries->are_old || (text && strncmp(text, FIRST_LINE, strlen(FIRST_LINE)) == 0);
    for (char *rest = text, *line; found && (line = strsep(&rest, "\n")) && rest;) {
        RESERVE(entries->items, entries->capacity, entries->count + 1);
        entries->count += parse_entry(&entries->items[entries->count], line);
    }
    free(text);
    return found;
}

bool bug_list_read(struct causes *causes, const char *path)
{
    struct entry_list entries = {0};
    bool found = read_entries(&entries, path);
    for (size_t i = 0; i < entries.count; i++)
        causes_add(causes, &entries.items[i].cause);
    free(entries.items);
    return found;
}

void bug_list_open(struct bug_list *bug_list, const struct instance *instance,
                   struct target *target, bool checks_heap, const struct log *log)
{
    *bug_list = (struct bug_list){.instance = instance};
    replayer_open(&bug_list->replayer, target, log);
    if (!checks_heap)
        bug_list->replayer.checker = NULL;
}

void bug_list_close(struct bug_list *bug_list)
{
    replayer_close(&bug_list->replayer);
    causes_close(&bug_list->causes);
}

// The first call begins the file anew.
static bool enter(struct bug_list *bug_list, const struct entry *entries, size_t count,
                  struct error *error)
{
    struct draft lines;
    FILE *out = draft_open(&lines);
    fputs(bug_list->has_file ? "" : FIRST_LINE, out);
    for (size_t i = 0; i < count; i++) {
        causes_add(&bug_list->causes, &entries[i].cause);
        fprintf(out, "%" PRIu32, entries[i].id);
        for (size_t j = 0; j < entries[i].cause.count; j++)
            fprintf(out, " %016" PRIx64, entries[i].cause.marks[j]);
        fputc('\n', out);
    }
    char *text = draft_finish(&lines);
    bool ok = bug_list->has_file
                  ? instance_append(bug_list->instance, FILE_NAME, text, lines.size, error)
                  : instance_write(bug_list->instance, FILE_NAME, text, lines.size, false, error);
    bug_list->has_file = true;
    free(text);
    return ok;
}

bool bug_list_use_baseline(struct bug_list *bug_list, struct known_bugs *baseline,
                           struct error *error)
{
    bug_list->baseline = baseline;
    return baseline_replay(baseline, &bug_list->replayer, error);
}

static bool count(struct bug_list *bug_list, uint32_t id, const struct examination *examination,
                  struct error *error)
{
    const struct diagnosis *diagnosis = &examination->diagnosis;
    if (examination->shows_bug && bug_list->baseline && !bug_list->has_new_bug &&
        !baseline_knows(bug_list->baseline, diagnosis, bug_list->replayer.symbols)) {
        bug_list->has_new_bug = true;
        log_note(bug_list->replayer.log, "crash id:%06" PRIu32 " is not in the baseline: %s", id,
                 bug_kind_name(diagnosis->kind));
    }
    bug_list->has_flood |= diagnosis_is_flood(diagnosis);
    return enter(bug_list, &(struct entry){id, diagnosis->cause}, 1, error);
}

// A request to stop waits for a run of the usual length, but not for one that fills memory.
static bool examine_finding(struct replayer *replayer, const struct finding *finding,
                            struct examination *examination, struct error *error)
{
    struct request usual = replayer->request;
    replayer->request.schedule = finding->schedule;
    replayer->expects_flood = finding->crash == CRASH_MEMORY;
    if (replayer->expects_flood) {
        replayer->request.timeout_ms += FILL_LIMIT_MS;
    } else {
        replayer->request.stop = NULL;
        replayer->request.is_punctual = true;
    }
    bool ok = replayer_insist(replayer, finding->input, examination, error);
    replayer->request = usual;
    return ok;
}

// A crash that was saved must be counted. One that does not come again is known only by how it
// ended, and one at the memory limit is then taken for an earlier one.
bool bug_list_add(struct bug_list *bug_list, uint32_t id, const struct finding *finding,
                  struct error *error)
{
    struct run crash = {OUTCOME_CRASH, finding->signal, finding->crash,
                        .exit_status = finding->exit_status};
    struct examination examination;
    if (!examine_finding(&bug_list->replayer, finding, &examination, error))
        return false;
    if (!examination.shows_bug && !(run_is_flood(&crash) && bug_list->has_flood))
        examination = (struct examination){
            crash, true, .diagnosis = diagnose_unseen(&crash, bug_list->replayer.symbols)};
    return count(bug_list, id, &examination, error);
}

static bool add_saved(struct bug_list *bug_list, const struct listed_file *file,
                      struct error *error)
{
    struct target *target = bug_list->replayer.target;
    char *path = format_string("%s/crashes/%s", bug_list->instance->path, file->name);
    uint8_t *data = NULL;
    size_t size;
    uint32_t context, usual = target->contexts.selected;
    struct examination examination;
    struct error ignored; // resuming names the files that cannot be read
    bool ok = !file_read(path, INPUT_MAX_SIZE, &data, &size, &ignored) ||
              !contexts_of_finding(target, path, &context, &ignored) ||
              (contexts_select(target, context, error) &&
               replayer_run_saved(&bug_list->replayer, path, (struct input){data, (uint32_t)size},
                                  0, &examination, error) &&
               (replayer_must_stop(&bug_list->replayer) ||
                count(bug_list, file->id, &examination, error)) &&
               contexts_select(target, usual, error));
    free(data);
    free(path);
    return ok;
}

// Drops the entries of files that are gone, and notes in `known` the ids of the rest.
static void keep_listed(struct entry_list *entries, const struct listing *crashes,
                        struct map *known)
{
    struct map listed = {0};
    for (size_t i = 0; i < crashes->count; i++)
        map_put(&listed, crashes->files[i].id, 0, 0);
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++) {
        if (map_get(&listed, entries->items[i].id, 0) == MAP_ABSENT)
            continue;
        map_put(known, entries->items[i].id, 0, 0);
        entries->items[kept++] = entries->items[i];
    }
    entries->count = kept;
    map_close(&listed);
}

bool bug_list_resume(struct bug_list *bug_list, const struct listing *crashes, bool same_target,
                     struct error *error)
{
    struct entry_list entries = {0};
    struct map known = {0};
    bool had_file = read_entries(&entries, bug_list->instance->path);
    keep_listed(&entries,
                same_target && !entries.are_old && !bug_list->baseline ? crashes
                                                                       : &(struct listing){0},
                &known);
    bool ok =
        (!had_file && !crashes->count) || enter(bug_list, entries.items, entries.count, error);

    struct progress_lines pace = {0};
    for (size_t i = 0; ok && i < crashes->count && !replayer_must_stop(&bug_list->replayer); i++) {
        if (progress_lines_due(&pace))
            log_note(bug_list->replayer.log, "counting the bugs in earlier crashes: %zu of %zu", i,
                     crashes->count);
        if (map_get(&known, crashes->files[i].id, 0) == MAP_ABSENT)
            ok = add_saved(bug_list, &crashes->files[i], error);
    }
    map_close(&known);
    free(entries.items);
    return ok;
}
