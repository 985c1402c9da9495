#include <stdlib.h>

#include "base/memory.h"
#include "system/command.h"
#include "target/back_ends.h"
#include "target/target.h"

WORKSPACE_SUITE(cases);

Test(cases, a_case_is_new_in_the_first_run_that_takes_it_and_exits)
{
    static const struct {
        const char *input;
        bool is_new;
    } steps[] = {
        {"a", true}, {"a", false},    {"e", true},  {"i!", false}, {"a", false},
        {"i", true}, {"\377", false}, {"e", false}, {"o", true},
    };
    struct input inputs[COUNT_OF(steps)];
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        inputs[i] =
            (struct input){(const uint8_t *)steps[i].input, (uint32_t)strlen(steps[i].input)};

    for (enum reset_mode reset = RESET_RESTORE; reset <= RESET_FORK; reset++) {
        struct target_config config = {.command = (char *[]){GUEST("shared_cases"), NULL},
                                       .trace = &translate_back_end,
                                       .reset = reset,
                                       .watches_cases = true};
        struct target target;
        struct run runs[COUNT_OF(steps)];
        struct error error;
        cr_assert(target_open(&target, &config, &(struct log){0}, &error), "%s", error.message);
        cr_assert(target_run(&target, inputs, COUNT_OF(steps), runs, &error), "%s", error.message);
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            cr_expect_eq(runs[i].has_new_case, steps[i].is_new, "reset %d, run %zu", reset, i);
        target_close(&target);
    }
}

static size_t count_queued_vowels(const char *host)
{
    expect_success(RUN("/bin/rm", "-rf", "out"));
    expect_success(TRUZZ("-i", "seed", "-o", "out", "-s", "1", "-E", "20000", "--host", host,
                         "--trace", "translate", "--", GUEST("shared_cases")));
    glob_t queue = find_files("out/default/queue/id*");
    size_t count = 0;
    for (size_t i = 0; i < queue.gl_pathc; i++) {
        struct contents entry = read_contents(queue.gl_pathv[i]);
        count += entry.bytes[0] && strchr("aeio", entry.bytes[0]);
        free(entry.bytes);
    }
    globfree(&queue);
    return count;
}

Test(cases, only_the_default_host_keeps_an_input_for_each)
{
    write_text("seed", "bb");
    cr_expect_eq(count_queued_vowels("auto"), 4);
    cr_expect_eq(count_queued_vowels("afl"), 1);
}
