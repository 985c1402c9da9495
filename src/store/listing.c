#include "store/listing.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "store/names.h"

static int by_id(const void *left, const void *right)
{
    const struct listed_file *a = left, *b = right;
    return a->id != b->id ? (a->id < b->id ? -1 : 1) : strcmp(a->name, b->name);
}

bool listing_open(struct listing *listing, const char *path, struct error *error)
{
    *listing = (struct listing){0};
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || fail(error, "cannot read %s: %s", path, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint32_t id;
        if (!name_is_finding(entry->d_name) || !name_number(entry->d_name, "id", &id))
            continue;
        RESERVE(listing->files, listing->capacity, listing->count + 1);
        listing->files[listing->count++] =
            (struct listed_file){id, format_string("%s", entry->d_name)};
    }
    closedir(folder);
    if (listing->count > 0)
        qsort(listing->files, listing->count, sizeof *listing->files, by_id);
    return true;
}

void listing_close(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->files[i].name);
    free(listing->files);
    *listing = (struct listing){0};
}

uint32_t listing_next_id(const struct listing *listing)
{
    return listing->count ? listing->files[listing->count - 1].id + 1 : 0;
}
