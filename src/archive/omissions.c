#include "archive/omissions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "exec/executor.h"

enum {
    MAX_LOGGED = 10
};

void omissions_add(struct omissions *list, const char *path, unsigned parts, const char *why)
{
    XXH128_hash_t hash = XXH3_128bits(path, strlen(path));
    if (map_get(&list->paths, hash.high64, hash.low64) != MAP_ABSENT)
        return;
    map_put(&list->paths, hash.high64, hash.low64, 0);
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] =
        (struct omission){format_string("%s", path), text_printable(why), parts};
}

void omissions_add_unreadable(struct omissions *list, const char *path, unsigned parts, int cause)
{
    struct error why;
    error_set(&why, "%s; %s", strerror(cause),
              cause == EACCES ? "run this as its owner, or have it made readable"
                              : "repair or remove it");
    omissions_add(list, path, parts, why.message);
}

void omissions_take(struct omissions *list, const struct omissions *others, unsigned parts)
{
    for (size_t i = 0; i < others->count; i++)
        if (others->items[i].parts & parts)
            omissions_add(list, others->items[i].path, others->items[i].parts,
                          others->items[i].why);
}

void omissions_close(struct omissions *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].path);
        free(list->items[i].why);
    }
    free(list->items);
    map_close(&list->paths);
    *list = (struct omissions){0};
}

bool omissions_read_input(struct omissions *list, const char *path, uint32_t limit, uint8_t **data,
                          size_t *size)
{
    struct error why;
    if (file_read(path, limit, data, size, &why))
        return true;
    if (*size <= limit) {
        omissions_add_unreadable(list, path, PART_ANY, errno);
        return false;
    }
    error_set(&why, "it is larger than the limit of %u bytes; run the target on it yourself",
              limit);
    omissions_add(list, path, PART_ANY, why.message);
    return false;
}

bool omissions_check(const struct omissions *list, const struct log *log, struct error *error)
{
    if (!list->count)
        return true;
    for (size_t i = 1; i < list->count && i <= MAX_LOGGED; i++)
        log_note(log, "%s was not examined: %s", list->items[i].path, list->items[i].why);
    const struct omission *first = list->items;
    if (list->count == 1)
        return fail(error, "%s was not examined: %s", first->path, first->why);
    return fail(error, "%zu files or folders were not examined, such as %s: %s", list->count,
                first->path, first->why);
}
