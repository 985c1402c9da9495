#include "sandbox/process_rest.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/random.h"
#include "sandbox/process_tree.h"

enum {
    STATUS_BYTES = 8192 // with the CPU masks of a large machine
};

struct survey {
    uint64_t digest; // of the threads, and of how often each has left the CPU
    bool has_sleeper;
};

// Leaves `text` empty if the thread is gone.
static void read_thread_file(pid_t pid, long thread, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%ld/%s", pid, thread, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    text[got < 0 ? 0 : got] = '\0';
    if (fd >= 0)
        close(fd);
}

static const char *field(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? line + strlen(label) : "";
}

// The file gives the number of the system call, and then its arguments.
static bool is_sleeping(pid_t pid, long thread)
{
    char text[64], *arguments;
    read_thread_file(pid, thread, "syscall", text, sizeof text);
    long call = strtol(text, &arguments, 10);
    uint32_t first = (uint32_t)strtoul(arguments, &arguments, 16);
    uint32_t second = (uint32_t)strtoul(arguments, NULL, 16);
    return call == SYS_nanosleep || call == SYS_clock_nanosleep ||
           ((call == SYS_select || call == SYS_pselect6) && !first) ||
           ((call == SYS_poll || call == SYS_ppoll) && !second);
}

static bool thread_is_busy(pid_t pid, long thread, struct survey *survey)
{
    char status[STATUS_BYTES];
    read_thread_file(pid, thread, "status", status, sizeof status);
    char state = *field(status, "\nState:\t");
    uint64_t switches = strtoull(field(status, "\nvoluntary_ctxt_switches:"), NULL, 10);
    survey->digest += scramble((uint64_t)thread << 32 ^ switches << 8 ^ (uint8_t)state);
    survey->has_sleeper |= state == 'S' && is_sleeping(pid, thread);
    return state == 'R' || state == 'D' || state == 't';
}

static bool process_is_busy(pid_t pid, void *survey)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    bool is_busy = false;
    for (struct dirent *entry; !is_busy && (entry = readdir(threads));)
        is_busy =
            entry->d_name[0] != '.' && thread_is_busy(pid, strtol(entry->d_name, NULL, 10), survey);
    closedir(threads);
    return is_busy;
}

static bool finds_work(pid_t root, struct survey *survey)
{
    return process_is_busy(root, survey) || process_tree_visit_below(root, process_is_busy, survey);
}

// Work can pass from thread to thread ahead of a survey, but not without a trace in the next.
enum activity process_activity(pid_t root)
{
    struct survey first = {0}, second = {0};
    if (finds_work(root, &first) || finds_work(root, &second) || first.digest != second.digest)
        return ACTIVITY_BUSY;
    return first.has_sleeper ? ACTIVITY_SLEEPING : ACTIVITY_WAITING;
}
