#include "sync/inbox.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/memory.h"
#include "store/listing.h"
#include "store/names.h"

enum {
    SCAN_PAUSE_FACTOR = 100 // times as long as a scan took, so that scans cost 1% at most
};

static void list(struct inbox *inbox, const char *name)
{
    RESERVE(inbox->names, inbox->capacity, inbox->count + 1);
    inbox->names[inbox->count++] = format_string("%s", name);
}

static void scan_queue(struct inbox *inbox)
{
    struct listing listing;
    struct error ignored;
    if (!listing_open(&listing, inbox->path, &ignored))
        return;
    if (listing_next_id(&listing) < inbox->next_id) // its owner has started afresh
        inbox->next_id = 0;
    for (size_t i = 0; i < listing.count; i++)
        if (listing.files[i].id >= inbox->next_id)
            list(inbox, listing.files[i].name);
    inbox->next_id = listing_next_id(&listing);
    listing_close(&listing);
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static bool could_be_input(const char *name)
{
    return name[0] != '.' && strcmp(name, "README.txt") != 0;
}

// Goes by the inode's time, which moving an old file here or copying it with -p also sets. Files
// of the very instant of the last scan are listed twice rather than never.
static void scan_any(struct inbox *inbox)
{
    DIR *folder = opendir(inbox->path);
    if (!folder)
        return;
    struct timespec since = inbox->newest;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (!could_be_input(entry->d_name) ||
            fstatat(dirfd(folder), entry->d_name, &status, 0) != 0 ||
            is_before(status.st_ctim, since))
            continue;
        list(inbox, entry->d_name);
        if (is_before(inbox->newest, status.st_ctim))
            inbox->newest = status.st_ctim;
    }
    closedir(folder);
}

void inbox_look(struct inbox *inbox, int notices)
{
    struct stat now;
    if (stat(inbox->path, &now) != 0)
        return;
    // Asking again is how a folder that was replaced gets its new watch.
    int watch = inotify_add_watch(notices, inbox->path, IN_CLOSE_WRITE | IN_MOVED_TO);
    bool replaced = watch != inbox->watch || now.st_ino != inbox->seen.st_ino;
    bool changed = is_before(inbox->seen.st_ctim, now.st_ctim);
    inbox->stale |= replaced || (changed && !inbox->announced);
    inbox->watch = watch;
    inbox->seen = now;
    inbox->announced = false;

    uint64_t began = clock_micros();
    if (!inbox->stale || began < inbox->next_scan_us)
        return;
    (inbox->numbered ? scan_queue : scan_any)(inbox);
    // Time stamps are coarse, so a file that comes just now may leave the folder's as it is.
    inbox->stale = watch < 0 && time(NULL) <= now.st_ctime + 1;
    inbox->next_scan_us = began + (clock_micros() - began) * SCAN_PAUSE_FACTOR;
}

void inbox_announce(struct inbox *inbox, const char *name)
{
    inbox->announced = true;
    uint32_t id;
    if (!inbox->numbered) {
        if (could_be_input(name))
            list(inbox, name);
    } else if (name_number(name, "id", &id) && id >= inbox->next_id) { // a lower one was trimmed
        if (id > inbox->next_id) {
            inbox->stale = true;
            return;
        }
        list(inbox, name);
        inbox->next_id++;
    }
}

static void forget_names(struct inbox *inbox)
{
    for (size_t i = 0; i < inbox->count; i++)
        free(inbox->names[i]);
    inbox->count = inbox->taken = 0;
}

const char *inbox_take(struct inbox *inbox)
{
    if (inbox->taken < inbox->count)
        return inbox->names[inbox->taken++];
    forget_names(inbox);
    return NULL;
}

void inbox_close(struct inbox *inbox)
{
    forget_names(inbox);
    free(inbox->names);
    free(inbox->path);
}
