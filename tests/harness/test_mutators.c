// Harnesses with LLVMFuzzerCustomMutator and LLVMFuzzerCustomCrossOver.
#include <signal.h>
#include <stdlib.h>

#include "tests/harness/system.h"

WORKSPACE_SUITE(own_mutators);

enum {
    FOUND_A_CRASH = 3 // the exit status of --stop-on-crash
};

static void expect_crash(const char *target, const char *mode, const char *note)
{
    write_text("seeds/seed", "a seed with no hash");
    expect_ending(FUZZ("100000", "--stop-on-crash", "--", target, mode), FOUND_A_CRASH, note);
    cr_expect_eq(count_files("out/default/crashes/id:*op:custom*"), 1);
}

#define NAMED "custom mutator: the harness's own"

Test(own_mutators, in_a_library)
{
    expect_crash(guest("own_mutators.so"), "well", NAMED);
}

Test(own_mutators, in_a_program_with_libfuzzer)
{
    expect_crash(guest("own_mutators"), "well", NAMED);
}

Test(own_mutators, one_that_crashes_is_named_and_started_again)
{
    setenv("AFL_CUSTOM_MUTATOR_ONLY", "1", true);
    expect_crash(guest("own_mutators.so"), "crash", "it crashed in LLVMFuzzerCustomMutator");
}

Test(own_mutators, a_campaign_goes_on_without_one_that_never_works)
{
    write_text("seeds/seed", "a seed with no hash");
    expect_ending(FUZZ("3000", "--", guest("own_mutators.so"), "exit"), 0, "it exited with 7 in");
}

Test(own_mutators, a_harness_without_any_cannot_do_without_havoc)
{
    write_text("seeds/seed", "a seed");
    setenv("AFL_CUSTOM_MUTATOR_ONLY", "1", true);
    expect_ending(FUZZ("100", "--", guest("target.so")), 1, "no library has afl_custom_fuzz");
}
