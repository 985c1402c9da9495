#include "target/self_test.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "target/back_ends.h"

extern const char self_test_guest[], self_test_guest_end[]; // embedded by the build

enum {
    // The longest run needs a fraction of a second.
    TIMEOUT_MS = 60 * 1000,
    // Long enough for a hang to fill the buffer.
    HANG_TIMEOUT_MS = 300,
    MOST_INPUTS = 3,
};

static const char *const texts[SELF_TEST_PARTS][MOST_INPUTS] = {
    [SELF_TEST_SHORT] = {"", "012345", "Every branch is a bit, and every jump an address."},
    [SELF_TEST_LONG] = {"Long"},
    [SELF_TEST_TASKS] = {"Threads"},
    [SELF_TEST_HANG] = {"after", "a", "hang"},
};

static struct input input_of(const char *text)
{
    return (struct input){(const uint8_t *)text, (uint32_t)strlen(text)};
}

// `path` ends in XXXXXX.
static bool write_guest(char *path, struct error *error)
{
    int fd = mkstemp(path);
    bool ok = fd >= 0 && fchmod(fd, S_IRWXU) == 0 &&
              file_write_all(fd, self_test_guest, (size_t)(self_test_guest_end - self_test_guest));
    if (!ok)
        error_set(error, "cannot write %s: %s; set TMPDIR to a folder that you can write to", path,
                  strerror(errno));
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool hang(struct target *candidate, struct error *error)
{
    struct input input = input_of("Hang");
    struct run run;
    if (!executor_run(candidate->executor, (struct request){.timeout_ms = HANG_TIMEOUT_MS}, &input,
                      1, &run, error))
        return false;
    return (run.outcome == OUTCOME_HANG && run.edges.count > 0) ||
           fail(error, "a busy loop does not give a hang with edges");
}

static bool compare(struct target *reference, struct target *candidate, enum self_test_part part,
                    struct agreement *agreement, struct error *error)
{
    struct input inputs[MOST_INPUTS];
    size_t count = 0;
    for (; count < MOST_INPUTS && texts[part][count]; count++)
        inputs[count] = input_of(texts[part][count]);

    return (part != SELF_TEST_HANG || hang(candidate, error)) &&
           trace_check((struct edge_source){reference->executor, &reference->edges},
                       (struct edge_source){candidate->executor, &candidate->edges},
                       (struct request){.timeout_ms = TIMEOUT_MS}, inputs, count, agreement, error);
}

bool self_test(const struct back_end *trace, struct pt_source source, enum self_test_part part,
               struct agreement *agreement, struct error *error)
{
    const struct log *log = &(struct log){0};
    const char *folder = getenv("TMPDIR");
    char *path = format_string("%s/truzz-pt-self-test-XXXXXX", folder && *folder ? folder : "/tmp");
    char *const command[] = {path, NULL};
    struct target_config translated = {.command = command, .trace = &translate_back_end};
    struct target_config tested = {.command = command, .trace = trace, .pt_source = source};

    struct target reference = {0}, candidate = {0};
    bool ok = write_guest(path, error) && target_open(&reference, &translated, log, error) &&
              target_open(&candidate, &tested, log, error) &&
              compare(&reference, &candidate, part, agreement, error);
    target_close(&candidate);
    target_close(&reference);
    unlink(path);
    free(path);
    return ok;
}
