#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/memory.h"
#include "bugs.h"

WORKSPACE_SUITE(triage);

Test(triage, five_planted_bugs_make_five_groups)
{
    static const struct {
        const char *kind, *severity;
        char letter;
        int signal;
    } planted[] = {
        {"use after free", "high", 'U', SIGABRT},
        {"heap overflow", "medium", 'O', SIGABRT},
        {"null dereference", "low", 'N', SIGSEGV},
        {"stack exhaustion", "low", 'S', SIGSEGV},
        {"abort", "low", 'A', SIGABRT},
    };
    write_text("in/seed", "xxxxxxxx");
    struct result campaign =
        TRUZZ("-i", "in", "-o", "out", "-s", "1", "-E", "3000", "--", GUEST("five_bugs"), "@@");
    expect_status(&campaign, 0);
    expect_message(&campaign, "5 distinct");
    result_close(&campaign);
    cr_expect_eq(campaign_statistic("distinct_bugs"), 5);
    cr_expect_gt(campaign_statistic("saved_crashes"), 5);

    json_t *root = parse(TRUZZ("triage", "out", "--json"));
    cr_assert_eq(count_of(root, "bugs"), 5);
    cr_expect_eq(count_of(root, "not_reproduced"), 0);
    for (size_t i = 0; i < 5; i++) {
        const json_t *bug = bug_at(root, i);
        cr_expect_str_eq(text_of(bug, "kind"), planted[i].kind);
        cr_expect_str_eq(text_of(bug, "severity"), planted[i].severity);
        cr_expect(json_is_false(json_object_get(bug, "flaky")));
        struct contents input = read_contents(text_of(bug, "reproducer"));
        cr_expect(input.size == 2 && input.bytes[0] == planted[i].letter, "%s", input.bytes);
        free(input.bytes);
        expect_reproduction(bug, planted[i].signal);
    }
    json_decref(root);

    // A campaign from before the count was kept gets it as it resumes.
    cr_assert_eq(unlink("out/default/causes"), 0);
    expect_success(TRUZZ("-i", "-", "-o", "out", "-E", "1", "--", GUEST("five_bugs"), "@@"));
    cr_expect_eq(campaign_statistic("distinct_bugs"), 5);

    // So does one whose marks had another meaning.
    write_text("out/default/causes", "truzz-pt causes 1\n0 a\n1 b\n2 c\n");
    expect_success(TRUZZ("-i", "-", "-o", "out", "-E", "1", "--", GUEST("five_bugs"), "@@"));
    cr_expect_eq(campaign_statistic("distinct_bugs"), 5);
}

Test(triage, every_way_to_a_bug_leads_to_its_group)
{
    write_inputs("A1 Aa A\xf0 N1 Na N\xf0 O1 Oa O\xf0 S1 S2 Sa S\xf0 U1 Ua U\xf0");
    json_t *root =
        parse(TRUZZ("triage", "in", "--json", "--no-minimise", "--", GUEST("five_bugs")));
    cr_expect_eq(count_of(root, "bugs"), 5);
    expect_group(root, "abort", "A1 Aa A\\xf0");
    expect_group(root, "null dereference", "N1 Na N\\xf0");
    expect_group(root, "heap overflow", "O1 Oa O\\xf0");
    expect_group(root, "stack exhaustion", "S1 S2 Sa S\\xf0");
    expect_group(root, "use after free", "U1 Ua U\\xf0");
    cr_expect_eq(count_files("truzz-triage"), 0);
    json_decref(root);
}

Test(triage, sees_through_threads_children_handlers_and_inlining)
{
    write_inputs("n N nB nC nE nR nT r rT l lJ xJ");
    json_t *root = parse(TRUZZ("triage", "in", "--json", "--no-minimise", "--", GUEST("mishaps")));
    cr_expect_eq(count_of(root, "bugs"), 3);
    const json_t *bug = expect_group(root, "null dereference", "N n nB nC nE nR nT");
    cr_expect_str_eq(text_of(bug, "fault_address"), "0x0");
    cr_expect_str_eq(text_of(bug, "signal_name"), "SIGSEGV");
    cr_expect_str_eq(text_of(bug, "access"), "write");
    cr_expect(strstr(text_of(bug, "instruction"), "mov dword ptr ["));
    cr_expect_str_eq(text_of(culprit_of(bug), "function"), "store");
    cr_expect_str_eq(basename(text_of(culprit_of(bug), "file")), "mishaps.c");
    cr_expect_eq(json_integer_value(json_object_get(culprit_of(bug), "line")), 16);
    expect_group(root, "stack exhaustion", "r rT");
    bug = expect_group(root, "null dereference", "l lJ");
    cr_expect_str_eq(text_of(culprit_of(bug), "function"), "measure");
    cr_expect_eq(count_of(root, "not_reproduced"), 1);
    json_decref(root);
}

Test(triage, tells_kinds_and_aborts_apart_with_and_without_a_loader)
{
    write_inputs("1 2 a A s d w i n nB nE nR");
    static const char *const programs[] = {GUEST("mishaps"), GUEST("mishaps_static")};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        json_t *root = parse(TRUZZ("triage", "in", "--json", "--no-minimise", "--", programs[i]));
        expect_group(root, "abort", "1");
        expect_group(root, "abort", "2");
        expect_group(root, "abort", "a");
        expect_group(root, "abort", "A");
        expect_group(root, "stack buffer overflow", "s");
        expect_group(root, "double free", "d");
        expect_group(root, "illegal instruction", "i");
        expect_group(root, "null dereference", "n nB nE nR");
        cr_expect_gt(count_of(expect_group(root, "wild jump", "w"), "backtrace"), 3);
        json_decref(root);
    }
}

Test(triage, finds_a_separate_debug_file)
{
    write_inputs("a");
    expect_success(RUN("/usr/bin/objcopy", "--only-keep-debug", GUEST("mishaps"), "program.debug"));
    expect_success(RUN("/usr/bin/objcopy", "--strip-all", "--add-gnu-debuglink=program.debug",
                       GUEST("mishaps"), "program"));
    for (int has_file = 1; has_file >= 0; has_file--) {
        json_t *root = parse(TRUZZ("triage", "in", "--json", "--no-minimise", "--", "./program"));
        cr_expect_str_eq(text_of(culprit_of(bug_at(root, 0)), "function"),
                         has_file ? "give_up_here" : "");
        json_decref(root);
        unlink("program.debug");
    }
}

Test(triage, a_fault_that_does_not_explain_the_crash_is_a_detail)
{
    write_inputs("c");
    json_t *root = TRIAGE("--", GUEST("two_faults"));
    const char *detail = text_of(expect_group(root, "null dereference", "c"), "detail");
    cr_expect(strstr(detail, "the heap checker reports: a branch depends on"), "%s", detail);
    json_decref(root);
}

Test(triage, minimising_tells_of_each_size_once)
{
    write_inputs("ab");
    struct result result = TRUZZ("triage", "in", "--", "/bin/sh", "-c",
                                 "read word; [ $word = ab ] && kill -SEGV $$; sleep 0.3");
    const char *first = strstr(result.err.bytes, "2 of 2 bytes");
    cr_expect(first && !strstr(first + 1, "2 of 2 bytes"), "%s", result.err.bytes);
    expect_success(result);
}

Test(triage, marks_a_flaky_crash)
{
    write_inputs("aF");
    write_text("count", "");
    char *count = realpath("count", NULL);
    setenv("MISHAPS_COUNT", count, true);
    json_t *root =
        parse(TRUZZ("triage", "in", "--json", "--allow-write", count, "--", GUEST("mishaps")));
    cr_expect(json_is_true(json_object_get(expect_group(root, "abort", "aF"), "flaky")));
    json_decref(root);
    free(count);
}

Test(triage, hostile_names_and_output_stay_text)
{
    static const char program[] = "./it's $(touch pwned) \033[1m";
    copy_file(GUEST("mishaps"), program);
    write_text("in/\033[2J`touch pwned`\n\377", "A");
    struct result text = TRUZZ("triage", "in", "--no-minimise", "--", program, "@@");
    expect_status(&text, 0);
    cr_expect(!strchr(text.out.bytes, '\033') && !strchr(text.err.bytes, '\033'));
    cr_expect(strstr(text.out.bytes, "\\x1b[2J<b>{0}\\xff"));
    result_close(&text);

    json_t *root = parse(TRUZZ("triage", "in", "--json", "--no-minimise", "--", program, "@@"));
    expect_reproduction(bug_at(root, 0), SIGABRT);
    cr_expect_eq(count_files("pwned"), 0);
    json_decref(root);

    const char *version, *rule, *id, *message, *uri;
    root = parse(TRUZZ("triage", "in", "--sarif", "--no-minimise", "--", program, "@@"));
    cr_assert_eq(json_unpack(root,
                             "{s:s, s:[{s:{s:{s:[{s:s}]}}, s:[{s:s, s:{s:s}, s:[{s:{s:s}}]}]}]}",
                             "version", &version, "runs", "tool", "driver", "rules", "id", &rule,
                             "results", "ruleId", &id, "message", "text", &message, "attachments",
                             "artifactLocation", "uri", &uri),
                 0);
    cr_expect_str_eq(version, "2.1.0");
    cr_expect_str_eq(rule, id);
    cr_expect(strstr(message, "\\[2J<b>{{0}}"), "%s", message);
    cr_expect_str_eq(uri, "in/%1B%5B2J%60touch%20pwned%60%0A%FF");
    json_decref(root);
}

Test(triage, runs_the_target_as_the_campaign_did_from_any_directory)
{
    copy_file(GUEST("five_bugs"), "home/program");
    write_text("home/in/seed", "xx");
    expect_success(RUN("/usr/bin/env", "-C", "home", TRUZZ_PT, "-i", "in", "-o", "out", "-s", "1",
                       "-E", "1", "-f", "fixed", "--", "./program", "fixed"));
    write_text("home/out/default/crashes/id:000009", "xxNx");
    json_t *root = parse(TRUZZ("triage", "home/out", "--json"));
    expect_reproduction(expect_group(root, "null dereference", "id:000009"), SIGSEGV);
    cr_expect(file_holds("home/out/default/crashes/id:000009", "xxNx"));
    json_decref(root);
}

Test(triage, a_reproducer_fills_only_the_first_mark_of_a_word)
{
    write_inputs("n");
    json_t *root = parse(
        TRUZZ("triage", "in", "--json", "--no-minimise", "--", GUEST("mishaps"), "@@", "@@,@@"));
    const char *command = text_of(bug_at(root, 0), "command");
    cr_expect(strstr(command, "/in/n,@@"), "%s", command);
    json_decref(root);
}

Test(triage, a_stop_neither_trusts_nor_replaces_an_earlier_minimised_input)
{
    write_inputs("nxx");
    expect_success(TRUZZ("triage", "in", "-o", "small", "--", GUEST("mishaps")));
    glob_t earlier = find_files("small/*");
    cr_assert_eq(earlier.gl_pathc, 1);
    write_text(earlier.gl_pathv[0], "h");

    int reads = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    cr_assert_geq(inotify_add_watch(reads, earlier.gl_pathv[0], IN_CLOSE_NOWRITE), 0);
    struct job job =
        job_start(&(struct command){.words = {TRUZZ_PT, "triage", "in", "-o", "small", "-t",
                                              "600000", "--", GUEST("mishaps")}});
    AWAIT(read(reads, &(struct inotify_event){0}, sizeof(struct inotify_event)) > 0);
    close(reads); // it has got to that file, which hangs
    kill(job.pid, SIGINT);
    struct result result = job_finish(&job);
    expect_status(&result, KILLED_BY(SIGINT));
    cr_expect_null(strstr(result.out.bytes, earlier.gl_pathv[0]), "%s", result.out.bytes);
    cr_expect(file_holds(earlier.gl_pathv[0], "h"));
    result_close(&result);
    globfree(&earlier);
}

// For compare, a third --trace is a mistake.
Test(triage, reads_the_stored_options_as_the_campaign_did)
{
    write_text("in/seed", "xx");
    expect_success(TRUZZ("-i", "in", "-o", "out", "-E", "1", "--trace=translate",
                         "--trace=translate", "--trace=translate", "-f", "fixed", "--",
                         GUEST("five_bugs"), "fixed"));
    write_text("out/default/crashes/id:000009", "xxNx");
    json_t *root = parse(TRUZZ("triage", "out", "--json", "--no-minimise"));
    expect_group(root, "null dereference", "id:000009");
    json_decref(root);
}

Test(triage, says_what_is_missing)
{
    write_inputs("n");
    struct result absent = TRUZZ("triage", "nowhere"), aimless = TRUZZ("triage", "in");
    struct result bare = TRUZZ("triage");
    expect_status(&absent, 1);
    expect_message(&absent, "nowhere");
    expect_status(&aimless, 1);
    expect_message(&aimless, "-- TARGET");
    expect_status(&bare, 2);
    result_close(&absent);
    result_close(&aimless);
    result_close(&bare);
}
