#include "seeds/seeds.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/limits.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/order.h"
#include "base/path.h"

enum {
    EAGER_BYTES = 16 << 20,    // that a list holds; later files are read when they are needed
    NOTE_MICROS = 2000 * 1000, // between signs of life, while a huge or slow folder is read
};

void seeds_add(struct seed_list *list, const char *path, uint8_t *data, size_t size)
{
    RESERVE(list->items, list->capacity, list->count + 1);
    char *copy = format_string("%s", path);
    const char *slash = strrchr(copy, '/');
    list->items[list->count++] = (struct seed_file){
        .path = copy, .name = slash ? slash + 1 : copy, .data = data, .size = (uint32_t)size};
    list->bytes += data ? size : 0;
}

static void drop_oldest(struct held_seeds *held)
{
    struct input oldest = held->items[held->first];
    free((void *)oldest.data);
    held->bytes -= oldest.size;
    held->first = (held->first + 1) % SEEDS_HELD;
    held->count--;
}

void seeds_close(struct seed_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].path);
        free(list->items[i].data);
    }
    while (list->held.count > 0)
        drop_oldest(&list->held);
    free(list->items);
    *list = (struct seed_list){0};
}

bool seeds_load_file(struct seed_list *list, const char *path, struct seed_limits limits,
                     struct error *error)
{
    struct stat status;
    if (limits.on_demand && list->bytes > EAGER_BYTES && stat(path, &status) == 0 &&
        S_ISREG(status.st_mode) && status.st_size > 0 && status.st_size <= limits.max_size &&
        access(path, R_OK) == 0) {
        seeds_add(list, path, NULL, (size_t)status.st_size);
        return true;
    }

    uint8_t *data;
    size_t size;
    if (!file_read(path, limits.max_size, &data, &size, error))
        return false;
    if (size == 0 && !limits.allow_empty) {
        free(data);
        return fail(error, "%s is empty", path);
    }
    // The reader leaves kilobytes of slack, which adds up over a large corpus of small files.
    seeds_add(list, path, duplicate(data, size), size);
    free(data);
    return true;
}

const uint8_t *seeds_read(struct seed_list *list, size_t index, struct error *error)
{
    const struct seed_file *file = &list->items[index];
    if (file->data)
        return file->data;
    struct held_seeds *held = &list->held;
    while (held->count == SEEDS_HELD || held->bytes >= BATCH_FULL_BYTES)
        drop_oldest(held);

    uint8_t *data;
    size_t size;
    if (file_read(file->path, file->size, &data, &size, error) && size == file->size) {
        held->items[(held->first + held->count++) % SEEDS_HELD] = (struct input){data, file->size};
        held->bytes += size;
        return data;
    }
    free(data);
    error_set(
        error,
        "%s has changed or gone since we started; leave the inputs as they are, and try again",
        file->path);
    return NULL;
}

struct walk {
    struct seed_list *list;
    struct seed_limits limits;
    const struct log *log;
    struct map folders; // device and inode of those already read
    uint64_t next_note_us;
};

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool walk_folder(struct walk *walk, const char *path, const struct stat *status,
                        struct error *error);

static bool walk_entry(struct walk *walk, const char *path, bool hidden, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode)) // hidden are ., .., .git, and the .state of an AFL queue
        return hidden || walk_folder(walk, path, &status, error);
    if (clock_micros() >= walk->next_note_us) {
        log_note(walk->log, "reading inputs: %zu so far", walk->list->count);
        walk->next_note_us = clock_micros() + NOTE_MICROS;
    }
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", path);
    return seeds_load_file(walk->list, path, walk->limits, error);
}

// Unless we can see that it does not.
static bool holds_input(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == EACCES;
    return S_ISDIR(status.st_mode) || status.st_size > 0;
}

static bool walk_folder(struct walk *walk, const char *path, const struct stat *status,
                        struct error *error)
{
    if (map_get(&walk->folders, status->st_dev, status->st_ino) != MAP_ABSENT)
        return true;
    map_put(&walk->folders, status->st_dev, status->st_ino, 0);

    struct dirent **entries;
    int count = scandir(path, &entries, NULL, by_name);
    if (count < 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));

    const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *child = format_string("%s%s%s", path, separator, entries[i]->d_name);
        if (!walk_entry(walk, child, entries[i]->d_name[0] == '.', error)) {
            log_note(walk->log, "%s; skipped", error->message);
            walk->list->skipped += holds_input(child);
        }
        free(child);
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool seeds_load(struct seed_list *list, const char *path, struct seed_limits limits,
                const struct log *log, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return seeds_load_file(list, path, limits, error);

    size_t before = list->count;
    struct walk walk = {
        .list = list, .limits = limits, .log = log, .next_note_us = clock_micros() + NOTE_MICROS};
    struct stat except;
    if (limits.except && stat(limits.except, &except) == 0)
        map_put(&walk.folders, except.st_dev, except.st_ino, 0);
    bool ok = walk_folder(&walk, path, &status, error);
    map_close(&walk.folders);
    return ok && (list->count > before || fail(error, "%s holds no usable file", path));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *seeds_extension(const struct seed_list *list)
{
    const char **all = allocate(list->count, sizeof *all);
    for (size_t i = 0; i < list->count; i++)
        all[i] = path_extension(list->items[i].name);
    qsort(all, list->count, sizeof *all, by_text);

    const char *best = "";
    for (size_t i = 0, streak = 0, longest = 0; i < list->count; i++) {
        streak = i > 0 && strcmp(all[i], all[i - 1]) == 0 ? streak + 1 : 1;
        if (streak > longest || (streak == longest && !*best)) {
            longest = streak;
            best = all[i];
        }
    }
    free(all);
    return *best ? best : NULL;
}

static int by_extension(const void *left, const void *right)
{
    const struct seed_file *a = *(struct seed_file *const *)left,
                           *b = *(struct seed_file *const *)right;
    int order = strcmp(path_extension(a->name), path_extension(b->name));
    return order ? order : COMPARE(a, b);
}

void seeds_group(struct seed_list *list)
{
    struct seed_file **order = allocate(list->count, sizeof(struct seed_file *));
    for (size_t i = 0; i < list->count; i++)
        order[i] = &list->items[i];
    qsort(order, list->count, sizeof(struct seed_file *), by_extension);

    struct seed_file *grouped = allocate(list->count, sizeof *grouped);
    for (size_t i = 0; i < list->count; i++)
        grouped[i] = *order[i];
    free(list->items);
    free(order);
    list->items = grouped;
    list->capacity = list->count;
}
