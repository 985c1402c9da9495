#include "archive/archive.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/shell.h"
#include "playground.h"

TestSuite(archive, .init = playground_enter, .fini = playground_leave);

static struct archive open_archive(const char *path)
{
    struct archive archive;
    struct error error;
    cr_assert(archive_open(&archive, path, &error), "%s", error.message);
    return archive;
}

Test(archive, an_output_folder_of_afl_has_instances_and_a_target)
{
    shell("mkdir -p home/out/triage home/out/a/queue/.state home/out/b/crashes "
          "home/out/b/crashes.2024 && cd home/out && "
          "touch a/queue/id:1 a/queue/id:0 a/queue/.state/x b/crashes/README.txt b/crashes/id:0 "
          "b/crashes.2024/id:0 triage/abort");
    put_file("home/out/a/cmdline", "./my program\r\n@@\r\n");
    put_file("home/out/a/fuzzer_setup", "# command line:\n'afl-fuzz' '-o' 'out' '--' './x'\n");

    struct archive archive = open_archive("home/out/");
    cr_assert(archive.count == 2 && !archive.is_plain && !archive.setup->is_ours);
    cr_assert_eq(archive.instances[0].queue.count, 2);
    cr_expect_str_eq(archive.instances[0].queue.items[0], "home/out/a/queue/id:0");
    cr_expect_eq(archive_crash_count(&archive), 2);
    cr_expect_str_eq(archive.setup->target[0], "./my program");
    cr_expect_str_eq(archive.setup->target[1], "@@");
    cr_expect_str_eq(strrchr(archive.setup->directory, '/'), "/home");
    archive_close(&archive);
}

Test(archive, files_within_an_instance_keep_its_target)
{
    shell("mkdir -p out/default/crashes mine/deep && touch out/default/crashes/id:0 mine/deep/a");
    put_file("out/default/cmdline", "program\n");
    static const char *const paths[] = {"out/default", "out/default/crashes",
                                        "out/default/crashes/id:0", "mine"};
    for (size_t i = 0; i < 4; i++) {
        struct archive archive = open_archive(paths[i]);
        cr_expect_eq(archive_crash_count(&archive), 1, "%s", paths[i]);
        cr_expect_eq(archive.is_plain, i > 0);
        cr_expect_eq(archive.setup->target != NULL, i < 3);
        archive_close(&archive);
    }
}

static void draw_word(struct random *random, char word[static 12])
{
    static const char awkward[] = "'\\$ \n\"07a\033\377";
    uint32_t length = random_below(random, 12);
    for (uint32_t i = 0; i < length; i++)
        word[i] = awkward[random_below(random, sizeof awkward - 1)];
    word[length] = '\0';
}

Test(archive, any_words_survive_quoting_and_any_line_splits)
{
    struct random random = {1};
    for (int round = 0; round < 5000; round++) {
        char first[12], second[12];
        draw_word(&random, first);
        draw_word(&random, second);
        char *line = shell_line((char *[]){first, second, NULL}), **words = words_split(line);
        cr_assert(words[0] && words[1] && !words[2], "%s", line);
        cr_assert(strcmp(words[0], first) == 0 && strcmp(words[1], second) == 0, "%s", line);
        words_free(words);
        free(line);
        words_free(words_split(first));
    }
}
