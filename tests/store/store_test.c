#include "store/store.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/shell.h"
#include "workspace.h"

TestSuite(store, .init = workspace_enter, .fini = workspace_leave);

static char *const command_line[] = {
    "truzz-pt", "--", "/bin/a\"$(touch ran)`touch ran`\\", "it's\nrun_time : $(touch ran)",
    "@@",       NULL};
static const struct campaign_facts facts = {.invocation = command_line,
                                            .command = command_line + 2,
                                            .trace = "translate",
                                            .reset = "fork",
                                            .start_time = 1000};
static const struct fuzzer_stats stats = {.elapsed_ms = 2000,
                                          .execs = 5000,
                                          .corpus_count = 3,
                                          .edges_found = 200,
                                          .edges_variable = 1,
                                          .last_find_ms = 1500,
                                          .crashes = 1};
static const struct history history = {.now = {.ms = 2000, .execs = 5000}};

static void open_store(struct store *store, const char *output)
{
    struct error error;
    struct notes notes = {0};
    cr_assert(store_open(store, output, &facts, NOTES_LOG(&notes), &error), "%s", error.message);
}

static void begin(struct store *store)
{
    struct error error;
    cr_assert(store_record(store, &stats, &history, &error), "%s", error.message);
}

static struct input text_input(const char *text)
{
    return (struct input){(const uint8_t *)text, (uint32_t)strlen(text)};
}

static struct finding finding_of(enum finding_kind kind, const char *text)
{
    return (struct finding){.kind = kind,
                            .input = text_input(text),
                            .signal = 11,
                            .origin = {.partner = NO_ENTRY, .stage = "havoc", .repeats = 2}};
}

#define FIELDS "src:000000,time:0,execs:0,op:havoc,rep:2"

static void expect_holds(const char *path, const char *part)
{
    char *text = get_file(path);
    cr_expect(strstr(text, part), "%s lacks \"%s\":\n%s", path, part, text);
    free(text);
}

Test(store, each_kind_of_finding_has_its_folder)
{
    struct store store;
    struct error error;
    open_store(&store, "deep/out");
    static const char *const contents[] = {"find", "crash", "doubtful", "hang"};
    for (unsigned kind = 0; kind < COUNT_OF(contents); kind++) {
        struct finding finding = finding_of(kind, contents[kind]);
        cr_assert(store_save(&store, &finding, &error), "%s", error.message);
    }
    cr_assert(store_replace(&store, 0, text_input("cut"), &error));
    cr_expect_not(store_replace(&store, 1, text_input("cut"), &error));
    store_close(&store);

    cr_assert_eq(chdir("deep/out/default"), 0);
    expect_holds("queue/id:000000," FIELDS, "cut");
    expect_holds("crashes/id:000000,sig:11," FIELDS, "crash");
    expect_holds("unconfirmed/id:000000,sig:11," FIELDS, "doubtful");
    expect_holds("hangs/id:000000," FIELDS, "hang");
    expect_holds("crashes/README.txt", "truzz-pt run -i FILE");
    expect_holds("format", "truzz-pt campaign 1\n");
    expect_holds("cmdline", "\nit's\\x0arun_time : $(touch ran)\n@@\n");
    expect_holds("fuzzer_setup", "# command line:\n'truzz-pt' '--' ");
}

Test(store, statistics_have_afls_form)
{
    struct store store;
    open_store(&store, "out");
    begin(&store);
    store_close(&store);
    expect_holds("out/default/fuzzer_stats", "\nexecs_per_sec     : 2500.00\n");
    expect_holds("out/default/fuzzer_stats", "\nstability         : 99.50%\n");
    expect_holds("out/default/fuzzer_stats", "\nlast_find         : 1001\nlast_crash        : 0\n");
    expect_holds("out/default/plot_data",
                 "edges_found\n2, 0, 0, 3, 0, 0, 0.31%, 1, 0, 0, 2500.00, 5000, 200\n");
}

Test(store, afl_whatsup_reads_it_and_runs_nothing_from_it)
{
    struct store store;
    open_store(&store, "out");
    begin(&store);
    store_close(&store);
    cr_expect_eq(run_tool((const char *[]){"afl-whatsup", "out", NULL}), 0);
    expect_holds("stdout", "Fuzzers alive : 1");
    expect_holds("stdout", "Crashes saved : 1");
    cr_expect_neq(access("out/ran", F_OK), 0);
}

Test(store, a_shell_reads_back_the_words_of_a_line)
{
    char *line =
        shell_line((char *[]){"printf", "<%s>", "", "a b", "it's $x", "\033\n'\\\xff", NULL});
    cr_expect_null(strpbrk(line, "\033\n\xff"));
    cr_expect_eq(run_tool((const char *[]){"bash", "-c", line, NULL}), 0);
    expect_holds("stdout", "<><a b><it's $x><\033\n'\\\xff>");
    free(line);
}

Test(store, a_campaign_is_never_overwritten)
{
    struct store first, second;
    struct error error;
    open_store(&first, "out");
    begin(&first);
    cr_expect_not(store_open(&second, "out", &facts, &(struct log){0}, &error));
    cr_expect(strstr(error.message, "another fuzzer is running"));
    store_close(&first);
    open_store(&second, "out/");
    cr_expect_eq(earlier_runs_end(&second.earlier).execs, stats.execs);
    store_close(&second);
    expect_holds("out/default/fuzzer_stats", "execs_done");
}

Test(store, without_a_name_each_command_has_its_own_folder)
{
    static const char *const paths[] = {"truzz-out/default", "truzz-out-2/default",
                                        "truzz-out-3/default"};
    for (size_t turn = 0; turn < 2 * COUNT_OF(paths); turn++) {
        size_t i = turn % COUNT_OF(paths);
        struct campaign_facts other = facts;
        other.command = command_line + i;
        struct store store;
        struct notes notes = {0};
        struct error error;
        cr_assert(store_open(&store, NULL, &other, NOTES_LOG(&notes), &error));
        cr_expect_str_eq(store.instance.path, paths[i]);
        cr_expect_eq(strstr(notes.text, "goes to truzz-out-") != NULL, i > 0);
        begin(&store);
        store_close(&store);
    }
}

Test(store, a_failed_start_removes_only_what_it_made)
{
    cr_assert_eq(mkdir("mine", 0700), 0);
    struct store store;
    struct error error;
    open_store(&store, "mine/new/out");
    struct finding seed = {.input = text_input("seed"), .origin.seed_name = "a"};
    cr_assert(store_save(&store, &seed, &error));
    store_close(&store);
    cr_expect_eq(rmdir("mine"), 0);

    cr_assert_eq(run_tool((const char *[]){"mkdir", "-p", "kept/default/.git", NULL}), 0);
    put_file("kept/default/.git/HEAD", "mine");
    open_store(&store, "kept");
    store_close(&store);
    expect_holds("kept/default/.git/HEAD", "mine");
    cr_expect_neq(access("kept/default/queue", F_OK), 0);

    put_file("file", "");
    cr_expect_not(store_open(&store, "file/out", &facts, &(struct log){0}, &error));
    cr_expect(strstr(error.message, "cannot create file/out/default"));
}

Test(store, a_failed_write_leaves_no_part_of_itself)
{
    struct instance instance;
    struct error error;
    cr_assert(instance_open(&instance, "out", "default", &error));
    cr_assert(instance_write(&instance, "file", "old", 3, false, &error));

    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){.rlim_cur = 5, .rlim_max = before.rlim_max});
    bool written = instance_write(&instance, "file", "too long", 8, false, &error);
    bool appended = instance_append(&instance, "file", "too long", 8, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    instance_close(&instance);

    cr_expect(!written && !appended);
    cr_expect(strstr(error.message, "cannot write out/default/file"));
    char *text = get_file("out/default/file");
    cr_expect_str_eq(text, "old");
    free(text);
}
