#include "archive/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static bool has(const char *folder, const char *name, mode_t type)
{
    struct stat status;
    char *path = format_string("%s/%s", folder, name);
    bool found = stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
    free(path);
    return found;
}

static bool is_instance(const char *path)
{
    return has(path, "queue", S_IFDIR) || has(path, "crashes", S_IFDIR);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

void path_list_borrow(struct path_list *list, const struct path_list *others)
{
    RESERVE(list->items, list->capacity, list->count + others->count);
    for (size_t i = 0; i < others->count; i++)
        list->items[list->count++] = others->items[i];
}

static void take_entry(struct path_list *list, const FTSENT *entry, enum archive_part part,
                       struct omissions *omissions)
{
    switch (entry->fts_info) {
    case FTS_F:
        RESERVE(list->items, list->capacity, list->count + 1);
        list->items[list->count++] = format_string("%s", entry->fts_path);
        break;
    case FTS_SLNONE:
        omissions_add(omissions, entry->fts_path, part,
                      "it is a link that leads to nothing readable; repair or remove it");
        break;
    case FTS_DEFAULT:
        omissions_add(omissions, entry->fts_path, part,
                      "it is no regular file; save its contents in one");
        break;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        if (entry->fts_errno != ENOENT) // what was removed meanwhile is not missed
            omissions_add_unreadable(omissions, entry->fts_path, part, entry->fts_errno);
        break;
    default:
        break;
    }
}

// Adds the regular files at or below `root`, except hidden ones and the note among crashes.
static void list_files(struct path_list *list, char *root, enum archive_part part,
                       struct omissions *omissions)
{
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree) {
        omissions_add_unreadable(omissions, root, part, errno);
        return;
    }
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_level > 0 &&
            (entry->fts_name[0] == '.' || strcmp(entry->fts_name, "README.txt") == 0))
            fts_set(tree, entry, FTS_SKIP);
        else
            take_entry(list, entry, part, omissions);
    }
    fts_close(tree);
}

// AFL++ moves crashes/ to crashes.DATE when it resumes.
static bool is_folder_of(const char *name, const char *kind)
{
    size_t length = strlen(kind);
    return strncmp(name, kind, length) == 0 && (!name[length] || name[length] == '.');
}

static struct archive_instance *add_instance(struct archive *archive, const char *path)
{
    RESERVE(archive->instances, archive->capacity, archive->count + 1);
    struct archive_instance *instance = &archive->instances[archive->count++];
    char *resolved = realpath(path, NULL);
    instance->path = format_string("%s", path);
    instance->name = format_string("%s", basename(resolved ? resolved : path));
    free(resolved);
    return instance;
}

// Calls `visit` with the path of each entry of the folder that is not hidden, in order.
static void for_each_entry(struct archive *archive, const char *folder,
                           void (*visit)(struct archive *archive, char *path))
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0 && errno != ENOTDIR)
        omissions_add_unreadable(&archive->omissions, folder, PART_ANY, errno);
    for (int i = 0; i < count; i++) {
        char *path = format_string("%s/%s", folder, entries[i]->d_name);
        if (entries[i]->d_name[0] != '.')
            visit(archive, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static void check_readable(const char *path, enum archive_part part, struct omissions *omissions)
{
    if (access(path, R_OK) != 0)
        omissions_add_unreadable(omissions, path, part, errno);
}

static void visit_findings(struct archive *archive, char *path)
{
    struct archive_instance *instance = &archive->instances[archive->count - 1];
    struct omissions *omissions = &archive->omissions;
    const char *name = basename(path);
    if (strcmp(name, "queue") == 0)
        list_files(&instance->queue, path, PART_QUEUE, omissions);
    else if (is_folder_of(name, "crashes"))
        list_files(&instance->crashes, path, PART_CRASHES, omissions);
    else if (is_folder_of(name, "unconfirmed"))
        list_files(&instance->unconfirmed, path, PART_UNCONFIRMED, omissions);
    else if (is_folder_of(name, "hangs"))
        list_files(&instance->hangs, path, PART_HANGS, omissions);
    else if (strcmp(name, "fuzzer_stats") == 0 || strcmp(name, "causes") == 0)
        check_readable(path, PART_FIGURES, omissions);
    else if (strcmp(name, "plot_data") == 0)
        check_readable(path, PART_PLOT, omissions);
}

// Why we cannot tell whether this is an instance, or 0. Two folders are known to be none.
static int obstacle_at(const char *path)
{
    struct stat status;
    if (strcmp(basename(path), "triage") == 0 || strcmp(basename(path), "lost+found") == 0)
        return 0;
    if (stat(path, &status) != 0) {
        int cause = errno;
        return cause != ENOENT || lstat(path, &status) == 0 ? cause : 0;
    }
    return S_ISDIR(status.st_mode) && access(path, X_OK) != 0 ? errno : 0;
}

static void visit_instance(struct archive *archive, char *path)
{
    if (is_instance(path)) {
        archive_setup_read(&add_instance(archive, path)->setup, path, &archive->omissions);
        for_each_entry(archive, path, visit_findings);
    } else if (obstacle_at(path)) {
        omissions_add_unreadable(&archive->omissions, path, PART_ANY, obstacle_at(path));
    }
}

// Files that lie in an instance, such as its crashes/, still have that instance's target.
static void open_plain(struct archive *archive, char *path, bool is_folder)
{
    struct archive_instance *instance = add_instance(archive, path);
    archive->is_plain = true;
    list_files(&instance->crashes, path, PART_CRASHES, &archive->omissions);

    char *above = realpath(path, NULL), *name = NULL;
    for (int levels = is_folder ? 1 : 2; above && strrchr(above, '/') && levels > 0; levels--) {
        name = strrchr(above, '/');
        *name++ = '\0';
    }
    if (name && *above && is_instance(above)) {
        archive_setup_read(&instance->setup, above, &archive->omissions);
        archive->crashed_before = is_folder_of(name, "crashes");
    }
    free(above);
}

static void choose_setup(struct archive *archive)
{
    const struct archive_instance *instance = archive->instances;
    while (!instance->setup.target && instance + 1 < archive->instances + archive->count)
        instance++;
    archive->setup = &instance->setup;
}

bool archive_open(struct archive *archive, const char *path, struct error *error)
{
    *archive = (struct archive){0};
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK | (S_ISDIR(status.st_mode) ? X_OK : 0)) != 0)
        return fail(error, "cannot read %s: %s; %s", path, strerror(errno),
                    errno == EACCES ? "run this as its owner, or have it made readable"
                                    : "name the folder that a campaign's -o named");

    char *root = archive->root = format_string("%s", path);
    for (size_t length = strlen(root); length > 1 && root[length - 1] == '/';)
        root[--length] = '\0';
    if (!has(root, "cmdline", S_IFREG))
        for_each_entry(archive, root, visit_instance);
    if (!archive->count && is_instance(root)) {
        omissions_close(&archive->omissions); // its folders are listed again, each in its part
        visit_instance(archive, root);
    }
    archive->crashed_before = archive->count > 0;
    if (!archive->count)
        open_plain(archive, root, S_ISDIR(status.st_mode));
    choose_setup(archive);
    return true;
}

bool archive_check_campaign(const struct archive *archive, const struct log *log,
                            struct error *error)
{
    return !archive->is_plain ||
           (omissions_check(&archive->omissions, log, error) &&
            fail(error, "%s holds no campaign; name the folder that a campaign's -o named",
                 archive->root));
}

size_t archive_crash_count(const struct archive *archive)
{
    size_t count = 0;
    for (size_t i = 0; i < archive->count; i++)
        count += archive->instances[i].crashes.count;
    return count;
}

static void paths_free(struct path_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

void archive_close(struct archive *archive)
{
    for (size_t i = 0; i < archive->count; i++) {
        struct archive_instance *instance = &archive->instances[i];
        paths_free(&instance->queue);
        paths_free(&instance->crashes);
        paths_free(&instance->unconfirmed);
        paths_free(&instance->hangs);
        archive_setup_close(&instance->setup);
        free(instance->path);
        free(instance->name);
    }
    free(archive->instances);
    free(archive->root);
    omissions_close(&archive->omissions);
    *archive = (struct archive){0};
}
