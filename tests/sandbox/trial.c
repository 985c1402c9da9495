#include "trial.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "playground.h"
#include "sandbox/process.h"

enum {
    GUESTS_FD = 100 // the folder of the guests
};

void trial_enter(void)
{
    cr_assert_eq(dup2(open(GUEST_DIRECTORY, O_PATH), GUESTS_FD), GUESTS_FD);
    playground_enter();
}

struct trial trial_run(struct sandbox_options sandbox, const char *guest, const char *first,
                       const char *second)
{
    struct error error;
    struct scratch scratch;
    char *command[] = {(char *)guest, (char *)first, (char *)second, NULL};
    cr_assert(
        scratch_open(&scratch, &(struct scratch_options){command, .sandbox = sandbox}, &error),
        "%s", error.message);

    int program = openat(GUESTS_FD, guest, O_RDONLY), output = memfd_create("output", 0), status;
    if (program < 0)
        cr_skip_test("this user cannot read %s/%s", GUEST_DIRECTORY, guest);
    struct process_options options = {
        .program_fd = program, .scratch = &scratch, .stdio = {-1, output, -1}, .shared_fd = -1};
    struct process process;
    cr_assert(process_open(&process, &options, &error), "%s", error.message);
    cr_assert(process_wait(&process, -1, &status));

    struct trial trial = {.flood = flood_message(process_flood(&process)),
                          .means = scratch.sandbox.means};
    cr_assert_geq(pread(output, trial.output, sizeof trial.output - 1, 0), 0);
    cr_expect(status == 0 || trial.flood, "%s: status %#x: %s", guest, status, trial.output);
    process_close(&process);
    cr_expect(scratch_sweep(&scratch, &error), "%s", error.message);
    scratch_close(&scratch);
    close(program);
    close(output);
    return trial;
}
