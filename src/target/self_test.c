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
    // The guest needs microseconds.
    TIMEOUT_MS = 60 * 1000
};

static const char *const texts[] = {
    "",
    "012345",
    "Every branch is a bit, and every jump an address.",
};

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

static bool compare(struct target *reference, struct target *candidate, struct agreement *agreement,
                    struct error *error)
{
    struct input inputs[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        inputs[i] = (struct input){(const uint8_t *)texts[i], (uint32_t)strlen(texts[i])};

    return trace_check((struct edge_source){reference->executor, &reference->edges},
                       (struct edge_source){candidate->executor, &candidate->edges},
                       (struct request){.timeout_ms = TIMEOUT_MS}, inputs, COUNT_OF(inputs),
                       agreement, error);
}

bool self_test(const struct back_end *trace, struct pt_source source, const struct log *log,
               struct agreement *agreement, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    char *path = format_string("%s/truzz-pt-self-test-XXXXXX", folder && *folder ? folder : "/tmp");
    char *const command[] = {path, NULL};
    struct target_config translated = {.command = command, .trace = &translate_back_end};
    struct target_config tested = {.command = command, .trace = trace, .pt_source = source};

    struct target reference = {0}, candidate = {0};
    bool ok = write_guest(path, error) && target_open(&reference, &translated, log, error) &&
              target_open(&candidate, &tested, log, error) &&
              compare(&reference, &candidate, agreement, error);
    target_close(&candidate);
    target_close(&reference);
    unlink(path);
    free(path);
    return ok;
}
