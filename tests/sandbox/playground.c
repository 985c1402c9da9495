#include "playground.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum {
    NOBODY = 65534
};

static void drop_privileges(void)
{
    if (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
        cr_skip_test("this root cannot become another user");
    prctl(PR_SET_DUMPABLE, 1); // gives us our /proc/self back
}

void playground_enter(void)
{
    if (getenv("TRUZZ_TEST_UNPRIVILEGED") && geteuid() == 0)
        drop_privileges();
    char path[] = "/tmp/truzz-test.XXXXXX";
    cr_assert(mkdtemp(path) && chdir(path) == 0);
    setenv("PLAYGROUND", path, 1);
}

void playground_leave(void)
{
    if (getenv("PLAYGROUND"))
        shell("cd / && /bin/rm -rf \"$PLAYGROUND\"");
}

void shell(const char *format, ...)
{
    char command[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);

    pid_t child;
    int status;
    char *argv[] = {"sh", "-ec", command, NULL};
    cr_assert_eq(posix_spawn(&child, "/bin/sh", NULL, NULL, argv, environ), 0);
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0, "failed: %s", command);
}

void put_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    cr_assert(fd >= 0 && file_write_all(fd, text, strlen(text)), "cannot write %s", path);
    close(fd);
}

void expect_file(const char *path, const char *text)
{
    uint8_t *data;
    size_t size;
    struct error error;
    cr_assert(file_read(path, 1 << 20, &data, &size, &error), "%s", error.message);
    cr_expect_str_eq((char *)data, text, "%s holds `%s`, not `%s`", path, data, text);
    free(data);
}

bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

void expect_mention(const char *text, const char *part)
{
    cr_expect(strstr(text, part), "`%s` does not mention `%s`", text, part);
}
