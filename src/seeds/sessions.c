#include "seeds/sessions.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "seeds/capture.h"
#include "seeds/capture_file.h"
#include "seeds/replayable.h"

struct conversion {
    struct seed_list sessions;
    const struct endpoint *endpoint;
    const struct log *log;
    size_t replayables;
};

// A mutant may look like anything. AFLNet's names lack execs:, and where they have sync: as our
// imports do, their folder tells.
static bool is_our_finding(const struct seed_file *file)
{
    return strstr(file->name, "id:") &&
           (strstr(file->name, ",execs:") ||
            (strstr(file->name, ",sync:") && !strstr(file->path, "replayable-")));
}

bool session_looks_foreign(struct input session)
{
    return (is_capture(session) || is_replayable(session)) &&
           !memmem(session.data, session.size, SESSION_SEPARATOR, SEPARATOR_BYTES);
}

bool session_save(const char *path, struct input session, file_saver *save, struct error *error)
{
    struct session_writer file = {0};
    session_write(&file, session.data, session.size);
    if (session_looks_foreign(session))
        session_end_message(&file);
    bool ok = save(path, file.data, file.size, error);
    free(file.data);
    return ok;
}

static void add_replayable(struct conversion *conversion, const char *path, struct input file)
{
    struct session_writer session = {0};
    replayable_read(file, &session);
    seeds_add(&conversion->sessions, path, duplicate(session.data, session.size), session.size);
    free(session.data);
    if (conversion->replayables++ == 0)
        log_note(conversion->log,
                 "reading %s as a replayable file of AFLNet's; to have such a file sent as it is, "
                 "end it with the separator \\n%.*s\\n",
                 path, SEPARATOR_BYTES - 2, &SESSION_SEPARATOR[1]);
}

// It cannot be undone, since the line ends within the messages have changed too, or some of them.
void session_note_line_ends(const char *path, struct input session, const struct log *log)
{
    char separator[] = SESSION_SEPARATOR;
    separator[SEPARATOR_BYTES - 1] = '\r';
    if (memmem(session.data, session.size, separator, SEPARATOR_BYTES))
        log_note(log,
                 "%s has a separator that ends in CRLF, which divides no messages; write the file "
                 "again with \\n%.*s\\n, and keep editors and git from converting its line ends",
                 path, SEPARATOR_BYTES - 2, &SESSION_SEPARATOR[1]);
}

static bool convert(struct conversion *conversion, struct seed_list *list, size_t index,
                    struct error *error)
{
    struct seed_file *file = &list->items[index];
    struct input contents = {NULL, 0};
    if (!is_our_finding(file)) {
        contents = (struct input){seeds_read(list, index, error), file->size};
        if (!contents.data)
            return false;
        session_note_line_ends(file->path, contents, conversion->log);
    }
    if (!contents.data || !session_looks_foreign(contents)) {
        seeds_add(&conversion->sessions, file->path, file->data, file->size);
        file->data = NULL;
        return true;
    }
    if (is_capture(contents))
        return capture_add(&conversion->sessions, file->path, contents, conversion->endpoint,
                           conversion->log, error);
    add_replayable(conversion, file->path, contents);
    return true;
}

bool seeds_make_sessions(struct seed_list *list, const struct endpoint *endpoint,
                         const struct log *log, struct error *error)
{
    struct conversion conversion = {
        .sessions.skipped = list->skipped, .endpoint = endpoint, .log = log};
    bool ok = true;
    for (size_t i = 0; i < list->count; i++) {
        if (convert(&conversion, list, i, error))
            continue;
        ok = conversion.sessions.count > 0 || i + 1 < list->count;
        if (ok)
            log_note(log, "%s; skipped", error->message);
    }
    seeds_close(list);
    *list = conversion.sessions;
    return ok;
}
