#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "playground.h"
#include "sandbox/scratch.h"

TestSuite(scratch, .init = playground_enter, .fini = playground_leave);

#define COMMAND(...) .command = ((char *[]){__VA_ARGS__, NULL})

// The shell finds the directory as $WORK.
static struct scratch opened(struct scratch_options options)
{
    struct scratch scratch;
    struct error error;
    cr_assert(scratch_open(&scratch, &options, &error), "%s", error.message);
    setenv("WORK", scratch.directory, 1);
    return scratch;
}

static void expect_refusal(struct scratch_options options, const char *part)
{
    struct scratch scratch;
    struct error error;
    cr_assert_not(scratch_open(&scratch, &options, &error));
    expect_mention(error.message, part);
}

static void sweep(struct scratch *scratch)
{
    struct error error;
    cr_assert(scratch_sweep(scratch, &error), "%s", error.message);
}

static void put_input(struct scratch *scratch, const char *text)
{
    struct error error;
    struct input input = {(const uint8_t *)text, (uint32_t)strlen(text)};
    cr_assert(scratch_put_input(scratch, input, &error), "%s", error.message);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    cr_assert_eq(lstat(path, &status), 0);
    return status.st_mode;
}

Test(scratch, is_private_and_removed_at_the_end)
{
    struct scratch one = opened((struct scratch_options){COMMAND("x")});
    struct scratch two = opened((struct scratch_options){COMMAND("x")});
    cr_expect_str_neq(one.root, two.root);
    cr_expect_eq(strlen(one.root), strlen(two.root));
    cr_expect_eq(mode_of(two.root), S_IFDIR | 0700);

    shell("cd $WORK; mkdir -p a/b; chmod 0 a/b a . ");
    char *root = format_string("%s", two.root);
    scratch_close(&two);
    cr_expect_not(exists(root));
    cr_expect(exists(one.input_path));
    scratch_close(&one);
    scratch_close(&one);
    free(root);
}

Test(scratch, fills_the_first_mark_of_each_argument)
{
    struct scratch scratch =
        opened((struct scratch_options){COMMAND("x", "@@", "--in=@@,@@"), .extension = "png"});
    char *path = format_string("%s/.cur_input.png", scratch.directory);
    char *option = format_string("--in=%s,@@", path);
    cr_expect_str_eq(scratch.arguments[1], path);
    cr_expect_str_eq(scratch.arguments[2], option);
    cr_expect_null(scratch.arguments[3]);

    put_input(&scratch, "a long one");
    put_input(&scratch, "short");
    expect_file(path, "short");
    free(option);
    free(path);
    scratch_close(&scratch);
    expect_refusal((struct scratch_options){COMMAND("x"), .extension = "a/b"}, "slash");
}

Test(scratch, an_alias_names_the_users_file)
{
    put_file("mine", "seed");
    struct scratch scratch =
        opened((struct scratch_options){COMMAND("x", "@@"), .input_alias = "mine"});
    cr_expect_str_eq(scratch.arguments[1], "mine");
    shell("cmp mine $WORK/mine");
    scratch_close(&scratch);
}

Test(scratch, sweeps_locked_folders_and_never_follows_links)
{
    shell("mkdir kept; echo precious > kept/file; chmod 750 kept");
    struct scratch scratch = opened((struct scratch_options){COMMAND("x")});
    shell("cd $WORK; mkdir -p a/b/c .hoisted-0/d/e; touch a/b/c/f .hoisted-1 $(seq 500);"
          "ln -s $PLAYGROUND/kept link; ln -s $PLAYGROUND/kept a/b/link; mkfifo pipe;"
          "chmod 0 a/b/c a/b a .cur_input .");
    sweep(&scratch);
    shell("test \"$(ls -A $WORK)\" = .cur_input");
    cr_expect_eq(mode_of(scratch.input_path), S_IFREG | 0600);
    cr_expect_eq(mode_of("kept"), S_IFDIR | 0750);
    expect_file("kept/file", "precious\n");
    scratch_close(&scratch);
}

Test(scratch, sweeps_a_tree_deeper_than_any_path)
{
    struct scratch scratch = opened((struct scratch_options){COMMAND("x")});
    int folder = dup(scratch.directory_fd);
    for (int depth = 0; depth < 5000; depth++) {
        cr_assert_eq(mkdirat(folder, "d", 0700), 0);
        int inner = openat(folder, "d", O_RDONLY);
        close(folder);
        folder = inner;
    }
    close(folder);
    sweep(&scratch);
    shell("test \"$(ls -A $WORK)\" = .cur_input");
    scratch_close(&scratch);
}

Test(scratch, replaces_whatever_took_the_inputs_place)
{
    put_file("kept", "precious");
    struct scratch scratch = opened((struct scratch_options){COMMAND("x")});
    const char *impostors[] = {"true", "mkfifo .cur_input", "mkdir -p .cur_input/a/b",
                               "ln -s $PLAYGROUND/kept .cur_input"};
    for (size_t i = 0; i < COUNT_OF(impostors); i++) {
        shell("cd $WORK; rm .cur_input; %s", impostors[i]);
        sweep(&scratch);
        cr_assert_eq(mode_of(scratch.input_path), S_IFREG | 0600, "after %s", impostors[i]);
        put_input(&scratch, "input");
    }
    expect_file("kept", "precious");
    scratch_close(&scratch);
}

Test(scratch, relative_paths_keep_working_as_typed)
{
    shell("mkdir data; for f in prog data/a b c d unnamed; do echo $f > $f; done;"
          "truncate -s 64M big");
    char *command[] = {"./prog", "data/a", "--rc=./b", "-Ic", "@d", "big", "absent", ".", "", NULL};
    struct scratch scratch = opened((struct scratch_options){.command = command});
    for (size_t i = 0; command[i]; i++)
        cr_expect_str_eq(scratch.arguments[i], command[i]);
    shell("for f in prog data/a b c d; do cmp $f $WORK/$f; done;"
          "cd $WORK; test -L prog; test -L big; test ! -L b; test $(ls | wc -l) = 6");
    scratch_close(&scratch);
    expect_file("data/a", "data/a\n");
}

Test(scratch, paths_that_climb_are_made_absolute)
{
    shell("mkdir inner; echo above > file");
    cr_assert_eq(chdir("inner"), 0);
    struct scratch scratch =
        opened((struct scratch_options){COMMAND("x", "../file", "--rc=./../file", "../absent")});
    cr_assert_eq(chdir(scratch.directory), 0);
    expect_file(scratch.arguments[1], "above\n");
    cr_expect_eq(strncmp(scratch.arguments[2], "--rc=/", 6), 0);
    expect_file(scratch.arguments[2] + 5, "above\n");
    cr_expect_str_eq(scratch.arguments[3], "../absent");
    cr_assert_eq(chdir("/"), 0);
    scratch_close(&scratch);
}

Test(scratch, a_changed_stand_in_is_put_back)
{
    shell("printf mine > out; mkdir data; touch data/a");
    struct scratch scratch = opened((struct scratch_options){COMMAND("x", "-o", "out", "data")});
    const char *changes[] = {"printf ours > out", "rm out data", "chmod 0 out",
                             "rm out data; mkdir -p out/a data/b", "mv out moved"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        shell("cd $WORK; %s", changes[i]);
        sweep(&scratch);
        shell("cmp out $WORK/out; test -e $WORK/data/a");
    }
    scratch_close(&scratch);
    expect_file("out", "mine");
}

Test(scratch, a_fixed_input_is_ours_only_while_we_run)
{
    struct scratch scratch =
        opened((struct scratch_options){COMMAND("x", "in.cfg"), .input_file = "in.cfg"});
    put_input(&scratch, "input");
    shell("test $(cat $WORK/in.cfg) = input; rm in.cfg");
    sweep(&scratch);
    cr_expect(exists("in.cfg"));
    scratch_close(&scratch);
    cr_expect_not(exists("in.cfg"));
}

Test(scratch, a_fixed_input_never_destroys_the_users_file)
{
    shell("printf precious > full; touch empty; ln -s empty link");
    expect_refusal((struct scratch_options){COMMAND("x"), .input_file = "full"}, "overwrite");
    expect_refusal((struct scratch_options){COMMAND("x"), .input_file = "link"}, "overwrite");
    expect_refusal((struct scratch_options){COMMAND("x"), .input_file = "no/f"}, "cannot create");
    expect_file("full", "precious");

    struct scratch scratch = opened((struct scratch_options){COMMAND("x"), .input_file = "empty"});
    put_input(&scratch, "input");
    scratch_close(&scratch);
    expect_file("empty", "");
}
