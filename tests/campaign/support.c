#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

bool file_mentions(const char *path, const char *words)
{
    struct contents contents = read_contents(path);
    bool found = strstr(contents.bytes, words);
    free(contents.bytes);
    return found;
}

void finish(const struct job *job)
{
    kill(job->pid, SIGINT);
    expect_success(job_finish(job));
}

void remember_findings(void)
{
    expect_success(RUN("/bin/sh", "-c", "rm -rf before && cp -a out before"));
}

void expect_findings_kept(void)
{
    glob_t old = find_files("before/*/*/id:*");
    for (size_t i = 0; i < old.gl_pathc; i++) {
        char *path = format_string("out%s", old.gl_pathv[i] + strlen("before"));
        struct contents then = read_contents(old.gl_pathv[i]), now = read_contents(path);
        cr_expect(same_contents(then, now), "%s has changed", path);
        free(then.bytes);
        free(now.bytes);
        free(path);
    }
    globfree(&old);
}

void expect_numbered(const char *folder)
{
    char *pattern = format_string("%s/id:*", folder);
    glob_t files = find_files(pattern);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        struct contents contents = read_contents(path);
        cr_expect_eq(strtoul(path + strlen(pattern) - 1, NULL, 10), i, "%s is out of turn", path);
        cr_expect_gt(contents.size, 0, "%s is empty", path);
        free(contents.bytes);
    }
    globfree(&files);
    free(pattern);
}

// Gives the parent, or 0 if the process has ended.
static pid_t parent_of(pid_t pid)
{
    char path[32], line[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const char *fields = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return fields && fields[2] != 'Z' ? (pid_t)strtol(fields + 3, NULL, 10) : 0;
}

bool is_alive(pid_t pid)
{
    return parent_of(pid) != 0;
}

size_t list_children(pid_t parent, pid_t children[MAX_CHILDREN], size_t count)
{
    glob_t all = find_files("/proc/[0-9]*");
    for (size_t i = 0; i < all.gl_pathc && count < MAX_CHILDREN; i++) {
        pid_t pid = (pid_t)strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        if (parent_of(pid) == parent)
            children[count++] = pid;
    }
    globfree(&all);
    return count;
}
