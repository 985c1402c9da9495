#include "audit/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/shell.h"

enum {
    MAX_RECORD_BYTES = 4 << 20, // of cmdline and its like; more than a command line can hold
};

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

// Adds the regular files at or below `root`, except hidden ones and the note among crashes.
static void list_files(struct path_list *list, char *root)
{
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_level > 0 &&
            (entry->fts_name[0] == '.' || strcmp(entry->fts_name, "README.txt") == 0)) {
            fts_set(tree, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_F) {
            RESERVE(list->items, list->capacity, list->count + 1);
            list->items[list->count++] = format_string("%s", entry->fts_path);
        }
    }
    if (tree)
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
    for (int i = 0; i < count; i++) {
        char *path = format_string("%s/%s", folder, entries[i]->d_name);
        if (entries[i]->d_name[0] != '.')
            visit(archive, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static void visit_findings(struct archive *archive, char *path)
{
    struct archive_instance *instance = &archive->instances[archive->count - 1];
    const char *name = basename(path);
    if (strcmp(name, "queue") == 0)
        list_files(&instance->queue, path);
    else if (is_folder_of(name, "crashes"))
        list_files(&instance->crashes, path);
    else if (is_folder_of(name, "unconfirmed"))
        list_files(&instance->unconfirmed, path);
    else if (is_folder_of(name, "hangs"))
        list_files(&instance->hangs, path);
}

static void visit_instance(struct archive *archive, char *path)
{
    if (is_instance(path)) {
        add_instance(archive, path);
        for_each_entry(archive, path, visit_findings);
    }
}

// The file's text, or NULL.
static char *read_record(const char *instance, const char *name)
{
    uint8_t *data = NULL;
    size_t size;
    struct error ignored;
    char *path = format_string("%s/%s", instance, name);
    if (has(instance, name, S_IFREG))
        file_read(path, MAX_RECORD_BYTES, &data, &size, &ignored);
    free(path);
    return (char *)data;
}

static char **split_lines(const char *text)
{
    char **lines = NULL;
    for (size_t count = 0, capacity = 0; *text; count++) {
        size_t length = strcspn(text, "\n");
        RESERVE(lines, capacity, count + 2);
        lines[count] =
            format_string("%.*s", (int)(length - (length && text[length - 1] == '\r')), text);
        text += length + (text[length] == '\n');
    }
    return lines;
}

// The word after the first `option` that precedes the target, or NULL.
static const char *value_of(char *const *words, const char *option)
{
    for (; words && *words && strcmp(*words, "--") != 0; words++)
        if (strncmp(*words, option, strlen(option)) == 0)
            return (*words)[strlen(option)] ? *words + strlen(option) : words[1];
    return NULL;
}

// The fuzzer ran in the ancestor of the instance from which its -o leads to the output folder.
static char *infer_directory(const char *instance, char *const *invocation)
{
    const char *output = value_of(invocation, "-o");
    char *parent = format_string("%s/..", instance), *folder = realpath(parent, NULL);
    char *ancestor = folder && !(output && *output == '/') ? format_string("%s", folder) : NULL;
    bool found = false;
    for (char *end = ancestor ? strchr(ancestor, '\0') : NULL; end && !found;) {
        *end = '\0';
        char *guess = format_string("%s/%s", ancestor, output ? output : basename(folder));
        char *resolved = realpath(guess, NULL);
        found = resolved && strcmp(resolved, folder) == 0;
        end = strrchr(ancestor, '/');
        free(resolved);
        free(guess);
    }
    char *directory = found ? format_string("%s", *ancestor ? ancestor : "/") : NULL;
    free(ancestor);
    free(folder);
    free(parent);
    return directory;
}

// Where we recorded that we ran, if that is still there.
static char *recall_directory(const char *instance)
{
    char *text = read_record(instance, "cwd"), *end = text ? strrchr(text, '\n') : NULL;
    if (end)
        *end = '\0';
    if (end && *text == '/' && has(text, ".", S_IFDIR))
        return text;
    free(text);
    return NULL;
}

static void read_setup(struct archive *archive, const char *instance)
{
    static const char heading[] = "# command line:";
    char *cmdline = read_record(instance, "cmdline");
    archive->target = cmdline ? split_lines(cmdline) : NULL;
    free(cmdline);
    if (!archive->target)
        return;

    char *setup = read_record(instance, "fuzzer_setup");
    const char *line = setup ? strstr(setup, heading) : NULL;
    archive->invocation = line ? words_split(line + strlen(heading)) : NULL;
    archive->is_ours = has(instance, "format", S_IFREG);
    archive->directory = recall_directory(instance);
    if (!archive->directory)
        archive->directory = infer_directory(instance, archive->invocation);
    free(setup);
}

// Files that lie in an instance, such as its crashes/, still have that instance's target.
static void open_plain(struct archive *archive, char *path, bool is_folder)
{
    archive->is_plain = true;
    list_files(&add_instance(archive, path)->crashes, path);

    char *above = realpath(path, NULL);
    for (int levels = is_folder ? 1 : 2; above && strrchr(above, '/') && levels > 0; levels--)
        *strrchr(above, '/') = '\0';
    if (above && *above && is_instance(above))
        read_setup(archive, above);
    free(above);
}

bool archive_open(struct archive *archive, const char *path, struct error *error)
{
    *archive = (struct archive){0};
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail(error, "cannot read %s: %s; name the folder that a campaign's -o named", path,
                    strerror(errno));

    char *root = archive->root = format_string("%s", path);
    for (size_t length = strlen(root); length > 1 && root[length - 1] == '/';)
        root[--length] = '\0';
    if (!has(root, "cmdline", S_IFREG))
        for_each_entry(archive, root, visit_instance);
    if (!archive->count)
        visit_instance(archive, root);
    for (size_t i = 0; i < archive->count && !archive->target; i++)
        read_setup(archive, archive->instances[i].path);
    if (!archive->count)
        open_plain(archive, root, S_ISDIR(status.st_mode));
    return true;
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
        free(instance->path);
        free(instance->name);
    }
    free(archive->instances);
    free(archive->root);
    words_free(archive->target);
    words_free(archive->invocation);
    free(archive->directory);
    *archive = (struct archive){0};
}
