#include "sandbox/process_tree.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct pid_list {
    pid_t *items;
    size_t count, capacity;
};

bool process_tree_available(void)
{
    return access("/proc/thread-self/children", R_OK) == 0;
}

static void add_listed(struct pid_list *list, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *word = NULL;
    for (size_t size = 0; getdelim(&word, &size, ' ', file) > 0;) {
        RESERVE(list->items, list->capacity, list->count + 1);
        list->items[list->count++] = (pid_t)strtol(word, NULL, 10);
    }
    free(word);
    fclose(file);
}

// Each thread has children of its own.
static void add_children(struct pid_list *list, pid_t parent)
{
    char path[sizeof(struct dirent) + 64];
    snprintf(path, sizeof path, "/proc/%d/task", parent);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (struct dirent *thread; (thread = readdir(threads));) {
        snprintf(path, sizeof path, "/proc/%d/task/%s/children", parent, thread->d_name);
        if (thread->d_name[0] != '.')
            add_listed(list, path);
    }
    closedir(threads);
}

bool process_tree_visit_below(pid_t root, bool (*visit)(pid_t pid, void *context), void *context)
{
    struct pid_list pending = {0};
    bool stopped = false;
    add_children(&pending, root);
    while (pending.count && !stopped) {
        pid_t pid = pending.items[--pending.count];
        stopped = visit(pid, context);
        add_children(&pending, pid);
    }
    free(pending.items);
    return stopped;
}

bool process_tree_visit(bool (*visit)(pid_t pid, void *context), void *context)
{
    return process_tree_visit_below(getpid(), visit, context);
}

bool process_is_running(pid_t pid)
{
    char path[sizeof(struct dirent) + 64], line[512];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    bool is_running = false;
    for (struct dirent *thread; threads && !is_running && (thread = readdir(threads));) {
        snprintf(path, sizeof path, "/proc/%d/task/%s/stat", pid, thread->d_name);
        FILE *file = thread->d_name[0] == '.' ? NULL : fopen(path, "re");
        if (!file)
            continue;
        // PID (NAME) STATE ...
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        const char *name_end = strrchr(line, ')');
        is_running = name_end && name_end[1] && (name_end[2] == 'R' || name_end[2] == 'D');
        fclose(file);
    }
    if (threads)
        closedir(threads);
    return is_running;
}

static bool count_in(pid_t pid, void *sum)
{
    *(uint64_t *)sum += (uint64_t)pid;
    return process_is_running(pid);
}

// A process may pass its work to one that we have looked at, or end and leave us its children.
bool process_tree_is_busy(pid_t root)
{
    uint64_t first = 0, second = 0;
    return process_tree_visit_below(root, count_in, &first) ||
           process_tree_visit_below(root, count_in, &second) || first != second;
}

pid_t process_parent(pid_t pid)
{
    return (pid_t)process_figure(pid, "status", (const char *const[]){"PPid:", NULL});
}

bool process_tree_has(pid_t process_or_thread)
{
    pid_t self = getpid();
    for (pid_t at = process_or_thread; at > 0;) {
        at = process_parent(at);
        if (at == self)
            return true;
    }
    return false;
}

static bool is_in_group(pid_t pid, void *group)
{
    return getpgid(pid) == *(pid_t *)group;
}

bool process_tree_has_group(pid_t group)
{
    return process_tree_has(group) || process_tree_visit(is_in_group, &group);
}

uint64_t process_figure(pid_t pid, const char *file, const char *const *labels)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/%s", pid, file);
    FILE *lines = fopen(line, "re");
    if (!lines)
        return 0;
    uint64_t sum = 0;
    while (fgets(line, sizeof line, lines))
        for (const char *const *label = labels; *label; label++)
            if (strncmp(line, *label, strlen(*label)) == 0)
                sum += strtoull(line + strlen(*label), NULL, 10);
    fclose(lines);
    return sum;
}

uint32_t process_growth_mb(pid_t pid)
{
    static const char *const resident[] = {"RssAnon:", NULL};
    uint64_t own_kb = process_figure(pid, "status", resident);
    uint64_t inherited_kb = process_figure(process_parent(pid), "status", resident);
    return own_kb > inherited_kb ? (uint32_t)((own_kb - inherited_kb) >> 10) : 0;
}
