#include "sync/neighbours.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "store/names.h"
#include "store/place.h"
#include "sync/inbox.h"

enum {
    LOOK_MICROS = 400 * 1000, // between looks for new neighbours and unannounced files
    MAX_TARGET_BYTES = 1 << 20,
};

struct neighbour {
    char *name;
    struct inbox inbox;
    uint32_t offered, judged, saved; // the id after the last that has got so far
    bool is_twin;
};

struct sync {
    struct peer peer;
    const struct instance *instance;
    const struct log *log;
    char *output;
    const char *own_name;
    int notices; // inotify's descriptor, or -1
    uint64_t next_look_us;
    struct neighbour *neighbours;
    size_t count, capacity;
    size_t current; // the neighbour that is being read; `count` between polls
    uint8_t *data;  // of the input on offer
    char *path;     // likewise
};

static void add_neighbour(struct sync *sync, char *name, struct inbox inbox)
{
    RESERVE(sync->neighbours, sync->capacity, sync->count + 1);
    sync->neighbours[sync->count++] =
        (struct neighbour){name, inbox, inbox.next_id, inbox.next_id, inbox.next_id, false};
}

static bool is_instance(const struct sync *sync, const char *name, size_t length)
{
    for (size_t i = 0; i < sync->count; i++) {
        const struct neighbour *known = &sync->neighbours[i];
        if (known->inbox.numbered && strncmp(known->name, name, length) == 0 &&
            !known->name[length])
            return true;
    }
    return strncmp(sync->own_name, name, length) == 0 && !sync->own_name[length];
}

// As in AFL, .synced/NAME holds the next id to read there.
static uint32_t load_cursor(const struct sync *sync, const char *name)
{
    char *path = format_string("%s/.synced/%s", sync->instance->path, name);
    uint32_t cursor = 0;
    uint8_t *data;
    size_t size;
    struct error ignored;
    if (file_read(path, sizeof cursor, &data, &size, &ignored) && size == sizeof cursor)
        memcpy(&cursor, data, size);
    free(data);
    free(path);
    return cursor;
}

// A cursor that cannot be saved only makes the next run read some inputs again.
static void save_cursor(const struct sync *sync, struct neighbour *neighbour)
{
    if (!neighbour->inbox.numbered || neighbour->saved == neighbour->judged)
        return;
    neighbour->saved = neighbour->judged;
    char *path = format_string(".synced/%s", neighbour->name);
    struct error ignored;
    if (instance_make_folder(sync->instance, ".synced", &ignored))
        instance_write(sync->instance, path, &neighbour->saved, sizeof neighbour->saved, false,
                       &ignored);
    free(path);
}

static void find_instances(struct sync *sync)
{
    DIR *output = opendir(sync->output);
    if (!output)
        return;
    for (const struct dirent *entry; (entry = readdir(output));) {
        const char *name = entry->d_name;
        if (name[0] == '.' || entry->d_type == DT_REG || is_instance(sync, name, strlen(name)))
            continue;
        char *queue = format_string("%s/%s/queue", sync->output, name);
        if (access(queue, R_OK) == 0)
            add_neighbour(sync, format_string("%s", name),
                          (struct inbox){queue, true, .next_id = load_cursor(sync, name)});
        else
            free(queue);
    }
    closedir(output);
}

// Whether the neighbour's record of its target is the same as ours.
static bool is_twin(const struct sync *sync, const struct neighbour *neighbour)
{
    char *path = format_string("../%s/" TARGET_FILE, neighbour->name);
    uint8_t *ours = NULL, *theirs = NULL;
    size_t size;
    struct error ignored;
    bool same = neighbour->inbox.numbered &&
                instance_read(sync->instance, path, MAX_TARGET_BYTES, &theirs, &size, &ignored) &&
                instance_read(sync->instance, TARGET_FILE, size, &ours, &size, &ignored) &&
                strcmp((char *)ours, (char *)theirs) == 0;
    free(ours);
    free(theirs);
    free(path);
    return same;
}

static void read_notices(struct sync *sync)
{
    _Alignas(struct inotify_event) char buffer[4096];
    for (ssize_t size; (size = read(sync->notices, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            at += sizeof *event + event->len;
            for (size_t i = 0; i < sync->count; i++) {
                struct inbox *inbox = &sync->neighbours[i].inbox;
                if (event->mask & IN_Q_OVERFLOW)
                    inbox->stale = true;
                else if (event->wd == inbox->watch && event->len > 0)
                    inbox_announce(inbox, event->name);
            }
        }
    }
}

static void begin_poll(struct sync *sync)
{
    read_notices(sync);
    if (clock_micros() >= sync->next_look_us) {
        find_instances(sync);
        for (size_t i = 0; i < sync->count; i++) {
            inbox_look(&sync->neighbours[i].inbox, sync->notices);
            save_cursor(sync, &sync->neighbours[i]);
            sync->neighbours[i].is_twin = is_twin(sync, &sync->neighbours[i]);
        }
        sync->next_look_us = clock_micros() + LOOK_MICROS;
    }
    sync->current = 0;
}

// What a neighbour took from another, we get at first hand.
static bool is_second_hand(const struct sync *sync, const char *name)
{
    const char *from = name_field(name, "sync");
    return from && is_instance(sync, from, strcspn(from, ","));
}

static bool offer(struct sync *sync, struct neighbour *neighbour, const char *name,
                  struct import *import)
{
    uint32_t id = neighbour->offered;
    if (neighbour->inbox.numbered && name_number(name, "id", &id) && is_second_hand(sync, name)) {
        neighbour->offered = id + 1;
        return false;
    }

    free(sync->path);
    const char *path = sync->path = format_string("%s/%s", neighbour->inbox.path, name);
    size_t size = 0;
    struct stat status;
    struct error why;
    free(sync->data);
    sync->data = NULL;
    bool ok = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
              file_read(path, INPUT_MAX_SIZE, &sync->data, &size, &why);
    if (size > INPUT_MAX_SIZE)
        log_note(sync->log, "%s; skipped", why.message);
    *import = (struct import){
        {sync->data, (uint32_t)size}, neighbour->name, id, neighbour->is_twin, .path = path};
    if (ok)
        neighbour->offered = id + 1;
    return ok;
}

static bool next(struct peer *self, struct import *import)
{
    struct sync *sync = (struct sync *)self;
    if (sync->current == sync->count)
        begin_poll(sync);
    for (; sync->current < sync->count; sync->current++) {
        struct neighbour *neighbour = &sync->neighbours[sync->current];
        for (;;) {
            neighbour->judged = neighbour->offered;
            const char *name = inbox_take(&neighbour->inbox);
            if (!name)
                break;
            if (offer(sync, neighbour, name, import))
                return true;
        }
    }
    return false;
}

static void neighbours_close(struct peer *self)
{
    struct sync *sync = (struct sync *)self;
    for (size_t i = 0; i < sync->count; i++) {
        save_cursor(sync, &sync->neighbours[i]);
        inbox_close(&sync->neighbours[i].inbox);
        free(sync->neighbours[i].name);
    }
    if (sync->notices >= 0)
        close(sync->notices);
    free(sync->neighbours);
    free(sync->data);
    free(sync->path);
    free(sync->output);
    free(sync);
}

// AFL's name for the folder: its own, unless that says nothing.
static char *foreign_name(const char *path, size_t number)
{
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    char *trimmed = format_string("%.*s", (int)end, path);
    const char *name = basename(trimmed);
    if (strcmp(name, "queue") == 0 || strcmp(name, "out") == 0 || strcmp(name, "default") == 0)
        name = "foreign";
    char *numbered = format_string("%s_%zu", name, number);
    free(trimmed);
    return numbered;
}

static bool add_foreign(struct sync *sync, const char *path, const struct log *log,
                        struct error *error)
{
    DIR *folder = opendir(path);
    if (folder)
        closedir(folder);
    else if (errno == ENOENT) // the fuzzer that makes it may be starting too
        log_note(log, "the folder %s (-F) does not exist; it will be read once it does", path);
    else
        return fail(error, "cannot read %s: %s; give -F a folder of inputs", path, strerror(errno));
    add_neighbour(sync, foreign_name(path, sync->count),
                  (struct inbox){.path = format_string("%s", path)});
    return true;
}

struct peer *neighbours_open(const struct instance *instance, const char *const *foreign,
                             const struct log *log, struct error *error)
{
    const char *own_name = basename(instance->path);
    struct sync *sync = allocate(1, sizeof *sync);
    *sync = (struct sync){
        .peer = {.next = next, .close = neighbours_close},
        .instance = instance,
        .log = log,
        .output = format_string("%.*s", (int)(own_name - instance->path), instance->path),
        .own_name = own_name,
        .notices = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
    };
    for (; foreign && *foreign; foreign++) {
        if (!add_foreign(sync, *foreign, log, error)) {
            neighbours_close(&sync->peer);
            return NULL;
        }
    }
    sync->current = sync->count;
    return &sync->peer;
}
