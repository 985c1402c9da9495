#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "playground.h"

TestSuite(file, .init = playground_enter, .fini = playground_leave);

static void expect_refusal(const char *path, size_t limit, const char *cause)
{
    uint8_t *data;
    size_t size;
    struct error error;
    cr_assert_not(file_read(path, limit, &data, &size, &error));
    cr_expect_null(data);
    expect_mention(error.message, path);
    expect_mention(error.message, cause);
}

Test(file, a_record_is_a_regular_file_within_the_limit)
{
    struct error error;
    cr_assert(file_replace("record", "text", 4, &error) && mkfifo("pipe", 0600) == 0);
    char *text = file_read_record(".", "record", 4);
    cr_expect_str_eq(text, "text");
    free(text);
    cr_expect_null(file_read_record(".", "record", 3));
    cr_expect_null(file_read_record(".", "missing", 4));
    cr_expect_null(file_read_record(".", "pipe", 4));
}

Test(file, reads_back_what_was_written_up_to_the_limit)
{
    static uint8_t bytes[100000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i % 251);
    const size_t sizes[] = {0, 1, 4095, 4096, 4097, sizeof bytes};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int fd = creat("file", 0600);
        cr_assert(file_write_all(fd, bytes, sizes[i]));
        close(fd);

        uint8_t *data;
        size_t size;
        struct error error;
        cr_assert(file_read("file", sizes[i], &data, &size, &error));
        cr_expect(size == sizes[i] && memcmp(data, bytes, size) == 0 && data[size] == 0);
        free(data);
        if (sizes[i])
            expect_refusal("file", sizes[i] - 1, "larger than the limit");
    }
}

Test(file, a_file_over_the_limit_is_measured_and_not_read)
{
    const size_t vast = 1 << 30;
    int fd = creat("file", 0600);
    cr_assert_eq(ftruncate(fd, (off_t)vast), 0);
    close(fd);
    uint8_t *data;
    size_t size;
    struct error error;
    cr_expect_not(file_read("file", 100, &data, &size, &error));
    cr_expect_eq(size, vast);
}

Test(file, failures_name_the_cause)
{
    expect_refusal("absent", 100, "No such file");
    expect_refusal("/tmp", 100, "directory");
    expect_refusal("/dev/zero", 100, "larger than the limit");

    int full = open("/dev/full", O_WRONLY);
    cr_expect(!file_write_all(full, "x", 1) && errno == ENOSPC);
    close(full);
}

// A limit on the size of files stands in for a full disk.
Test(file, publishes_all_or_nothing)
{
    struct error error;
    struct rlimit usual;
    put_file("old", "old");
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    bool wrote =
        file_publish("new", "too long", 8, &error) || file_publish("old", "too long", 8, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert_not(wrote);
    expect_mention(error.message, strerror(EFBIG));
    shell("test \"$(ls)\" = old && test $(cat old) = old && ln -s old link");
    cr_assert(file_publish("link", "new", 3, &error));
    shell("test -L link && test $(cat old) = new");
}
