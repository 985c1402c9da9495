#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "playground.h"
#include "sandbox/landlock.h"
#include "script.h"

static void enter(void)
{
    if (!landlock_means(0))
        cr_skip_test("this kernel has no Landlock");
    playground_enter();
}

TestSuite(sandbox, .init = enter, .fini = playground_leave);

Test(sandbox, nothing_outside_can_be_written)
{
    shell("printf precious > kept; mkdir folder");
    const char *attempts[] = {
        "cd $PLAYGROUND; echo x > kept",
        "cd $PLAYGROUND; echo x > new",
        "cd $PLAYGROUND; rm -f kept",
        "cd $PLAYGROUND; mv kept moved",
        "cd $PLAYGROUND; mkdir new",
        "cd $PLAYGROUND; rmdir folder",
        "cd $PLAYGROUND; ln -s kept new",
        "cd $PLAYGROUND; mkfifo new",
        "mknod device c 1 3",
        "ln -s $PLAYGROUND/kept link; echo x >> link",
    };
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        cr_expect_neq(script_status(attempts[i]), 0, "%s", attempts[i]);
    shell("test \"$(echo *)\" = 'folder kept'");
    expect_file("kept", "precious");
    cr_expect_eq(script_status("cat $PLAYGROUND/kept"), 0);
}

Test(sandbox, the_scratch_directory_and_sinks_can)
{
    cr_expect_eq(script_status("set -e; mkdir a; echo x > a/f; echo y > a/f; mv a/f g; ln -s g l;"
                               "rm -r a g l .cur_input; : > /dev/null > /dev/zero > /dev/full"),
                 0);
}

Test(sandbox, so_can_the_fixed_input_and_our_stdout)
{
    struct script script;
    script_open(&script, "echo text > fixed && cat fixed > /dev/stdout", "fixed");
    script.options.stdio[1] = open("output", O_WRONLY | O_CREAT, 0600);
    cr_expect_eq(script_finish(&script), 0);
    expect_file("output", "text\n");
}
