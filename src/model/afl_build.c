#include "model/afl_build.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// What the driver has printed after each file, in every version of AFL and AFL++.
static const char driver_text[] = "Execution successful";

static bool has_string(const void *file, size_t size, const char *string)
{
    return memmem(file, size, string, strlen(string) + 1);
}

static struct afl_build search(const void *file, size_t size)
{
    if (!has_string(file, size, "__AFL_SHM_ID"))
        return (struct afl_build){0};
    return (struct afl_build){
        .instrumented = true,
        .persistent = has_string(file, size, "##SIG_AFL_PERSISTENT##"),
        .deferred = has_string(file, size, "##SIG_AFL_DEFER_FORKSRV##"),
        .sanitized = has_string(file, size, "__asan_init") ||
                     has_string(file, size, "__msan_init") || has_string(file, size, "__lsan_init"),
        .has_driver = memmem(file, size, driver_text, strlen(driver_text)) != NULL,
    };
}

struct afl_build afl_build_inspect(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct afl_build){0};
    struct stat status;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (file == MAP_FAILED)
        return (struct afl_build){0};

    struct afl_build build = search(file, size);
    munmap(file, size);
    return build;
}
