#include "triage/stuck_thread.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/memory.h"
#include "sandbox/process_tree.h"

enum {
    FILE_BYTES = 4096,
    FIELDS_BEFORE_TIMES = 10, // between the state and utime, in the file `stat`
};

// Empty if the thread is gone. The caller frees it.
static char *read_thread_file(const struct stuck_thread *thread, const char *name)
{
    char *path = format_string("/proc/%d/task/%d/%s", thread->pid, thread->id, name);
    uint8_t *text;
    size_t size;
    struct error ignored;
    bool found = file_read(path, FILE_BYTES, &text, &size, &ignored);
    free(path);
    return found ? (char *)text : allocate(1, 1);
}

static enum thread_doing doing_of(char state, long call)
{
    if (state == 'R' || state == 'D')
        return DOING_WORK;
    if (state == 'Z' || state == 'X')
        return DOING_NOTHING;
    if (call == SYS_wait4 || call == SYS_waitid)
        return DOING_WAIT_FOR_CHILD;
    return call == SYS_futex ? DOING_WAIT_FOR_THREAD : DOING_WAIT;
}

static void survey(struct stuck_thread *thread)
{
    char *status = read_thread_file(thread, "stat"), *call = read_thread_file(thread, "syscall");
    char *field = strrchr(status, ')'); // PID (NAME) STATE ...
    thread->call = isdigit((unsigned char)*call) ? strtol(call, NULL, 10) : -1;
    if (field && field[1] && field[2]) {
        thread->doing = doing_of(field[2], thread->call);
        field += strlen(") R");
        for (int i = 0; i < FIELDS_BEFORE_TIMES + 2; i++) {
            uint64_t value = strtoull(field, &field, 10);
            thread->ticks += i >= FIELDS_BEFORE_TIMES ? value : 0;
        }
    }
    free(status);
    free(call);
}

static bool visit_process(pid_t pid, void *context)
{
    struct stuck_thread *best = context;
    char *path = format_string("/proc/%d/task", pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stuck_thread thread = {pid, .id = (pid_t)strtol(entry->d_name, NULL, 10)};
        if (thread.id > 0)
            survey(&thread);
        if (thread.doing > best->doing ||
            (thread.doing == best->doing && thread.ticks >= best->ticks))
            *best = thread;
    }
    if (folder)
        closedir(folder);
    free(path);
    return false;
}

struct stuck_thread stuck_thread_find(pid_t root)
{
    struct stuck_thread best = {0};
    process_tree_visit_below(root, visit_process, &best);
    return best;
}
