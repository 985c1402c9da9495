#include "workspace.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/secret.h"

#define WORKSPACE_PREFIX "/tmp/truzz-test-"

enum {
    FILE_LIMIT = 256 << 20
}; // bytes: above the fuzzer's own size with sanitizers

// The product would name them on stderr.
static void drop_noted_variables(void)
{
    for (char **variable = environ; *variable;) {
        char *name = format_string("%.*s", (int)strcspn(*variable, "="), *variable);
        if ((strncmp(name, "AFL_", 4) != 0 && !variable_is_secret(*variable)) ||
            unsetenv(name) != 0)
            variable++;
        free(name);
    }
}

void workspace_open(void)
{
    char path[] = WORKSPACE_PREFIX "XXXXXX";
    cr_assert(mkdtemp(path) && chdir(path) == 0);
    umask(022);
    drop_noted_variables();
    setenv("LC_ALL", "C", 1);
    setenv("AFL_IGNORE_UNKNOWN_ENVS", "1", 1); // or AFL++'s tools warn on stdout, and pause
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void workspace_close(void)
{
    char path[PATH_MAX];
    if (getcwd(path, sizeof path) && strstr(path, WORKSPACE_PREFIX))
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct contents read_contents(const char *path)
{
    struct error error;
    uint8_t *bytes;
    size_t size;
    cr_assert(file_read(path, FILE_LIMIT, &bytes, &size, &error), "%s", error.message);
    return (struct contents){(char *)bytes, size};
}

bool same_contents(struct contents a, struct contents b)
{
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

bool file_holds(const char *path, const char *text)
{
    struct contents file = read_contents(path);
    bool same = same_contents(file, (struct contents){(char *)text, strlen(text)});
    free(file.bytes);
    return same;
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *folder = format_string("%.*s", (int)(slash - path), path);
        mkdir(folder, 0755);
        free(folder);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size, "cannot write %s", path);
    cr_assert(fclose(file) == 0 && chmod(path, 0755) == 0);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

void copy_file(const char *from, const char *to)
{
    struct contents file = read_contents(from);
    write_bytes(to, file.bytes, file.size);
    free(file.bytes);
}

glob_t find_files(const char *pattern)
{
    glob_t files = {0};
    int problem = glob(pattern, 0, NULL, &files);
    cr_assert(problem == 0 || problem == GLOB_NOMATCH);
    return files;
}

size_t count_files(const char *pattern)
{
    glob_t files = find_files(pattern);
    size_t count = files.gl_pathc;
    globfree(&files);
    return count;
}

double campaign_statistic(const char *key)
{
    struct contents stats = read_contents("out/default/fuzzer_stats");
    char *label = format_string("\n%-18s: ", key);
    const char *line = strstr(stats.bytes, label);
    cr_assert(line, "no %s in:\n%s", key, stats.bytes);
    double value = line ? strtod(line + strlen(label), NULL) : 0;
    free(label);
    free(stats.bytes);
    return value;
}

void require_program(const char *path)
{
    if (access(path, X_OK) != 0)
        cr_skip_test("%s is missing", path);
}
