// Reading back names and figures, and adding them up.
#include "base/random.h"
#include "store/names.h"
#include "store/store.h"
#include "store/totals.h"
#include "workspace.h"

TestSuite(records, .init = workspace_enter, .fini = workspace_leave);

Test(records, a_seed_s_own_name_holds_no_fields)
{
    uint32_t number;
    cr_expect(name_number("id:000042,src:000007+000019,time:5", "src", &number) && number == 7);
    cr_expect_not(name_number("id:000000,orig:a,src:000007", "src", &number));
    cr_expect_not(name_number("id:4294967295", "id", &number));
    cr_expect_not(name_number("id:-1", "id", &number));
    cr_expect_eq(name_count("id:000001,time:12345678901,execs:3", "time"), 12345678901);
    cr_expect_eq(name_count("id:000001,time:99999999999999999999999", "time"), 0);
}

Test(records, garbled_figures_and_names_read_as_harmless_numbers)
{
    static const char good[] = "run_time          : 12\nexecs_done        : 3400\n"
                               "execs_since_crash : 400\nid:000001,src:000002,time:3,execs:4";
    static const char alphabet[] = "0123456789999999: \n,-e\xff";
    struct stats_file file;
    stats_file_parse(&file, good);
    cr_expect(file.stats.elapsed_ms == 12000 && file.stats.execs_at_last_crash == 3000);

    struct random random = {1};
    for (int trial = 0; trial < 3000; trial++) {
        char *text = format_string("%.*s", (int)random_below(&random, sizeof good), good);
        for (size_t at = 0; text[at]; at++)
            if (random_one_in(&random, 12))
                text[at] = alphabet[random_below(&random, sizeof alphabet - 1)];
        stats_file_parse(&file, text);
        cr_assert_leq(file.stats.execs_at_last_crash, file.stats.execs);
        cr_assert_lt(name_count(text, "execs"), UINT64_MAX / 2);
        free(text);
    }
}

static const struct campaign_facts facts = {.invocation = (char *[]){"truzz-pt", NULL},
                                            .command = (char *[]){"program", NULL}};

Test(records, files_saved_after_the_last_record_move_the_clock_on)
{
    cr_assert_eq(run_tool((const char *[]){"mkdir", "-p", "out/default/queue", NULL}), 0);
    put_file("out/default/fuzzer_stats", "run_time : 5\nexecs_done : 100\n");
    put_file("out/default/plot_data", "# header\n5, 0\n10, ");
    put_file("out/default/queue/id:000003,src:000000,time:7000,execs:150,op:havoc,rep:2", "x");
    struct store store;
    struct error error;
    cr_assert(store_open(&store, "out", &facts, &(struct log){0}, &error), "%s", error.message);

    struct fuzzer_stats sum =
        earlier_runs_add(&store.earlier, &(struct fuzzer_stats){.elapsed_ms = 10, .execs = 1});
    cr_expect(sum.elapsed_ms == 7010 && sum.execs == 151 && sum.last_find_ms == 7000);
    struct finding find = {.id = 1, .input = {(const uint8_t *)"y", 1}, .time_ms = 10, .execs = 1};
    find.origin = (struct origin){
        .parent = store_adopt(&store, 3), .partner = NO_ENTRY, .stage = "havoc", .repeats = 2};
    cr_assert(store_save(&store, &find, &error));
    store_close(&store);

    cr_expect_eq(
        access("out/default/queue/id:000004,src:000003,time:7010,execs:151,op:havoc,rep:2", F_OK),
        0);
    char *plot = get_file("out/default/plot_data");
    cr_expect_str_eq(plot, "# header\n5, 0\n");
    free(plot);
}

Test(records, a_crash_that_cannot_be_saved_is_put_elsewhere)
{
    struct store store;
    struct error error;
    cr_assert(store_open(&store, "out", &facts, &(struct log){0}, &error));
    cr_assert_eq(run_tool((const char *[]){"rm", "-r", "out", NULL}), 0);
    setenv("TMPDIR", ".", true);
    struct finding crash = {
        .kind = FINDING_CRASH, .input = {(const uint8_t *)"boom", 4}, .origin.seed_name = "a"};
    cr_assert_not(store_save(&store, &crash, &error));
    store_close(&store);

    char *path = strstr(error.message, "./truzz-crash.");
    cr_assert(path, "%s", error.message);
    *strchr(path, ')') = '\0';
    char *text = get_file(path);
    cr_expect_str_eq(text, "boom");
    free(text);
}

Test(records, totals_place_events_by_their_age)
{
    struct fuzzer_stats total = {0};
    totals_add(&total, &(struct fuzzer_stats){.elapsed_ms = 9000, .last_find_ms = 4000});
    totals_add(&total, &(struct fuzzer_stats){.elapsed_ms = 2000, .last_find_ms = 1500});
    cr_expect(total.elapsed_ms == 9000 && total.last_find_ms == 8500 && total.last_crash_ms == 0);
}

Test(records, totals_add_crashes_but_not_bugs)
{
    struct fuzzer_stats total = {0};
    totals_add(&total, &(struct fuzzer_stats){.crashes = 3, .bugs = 2});
    totals_add(&total, &(struct fuzzer_stats){.crashes = 1, .bugs = 1});
    cr_expect(total.crashes == 4 && total.bugs == 2);
}
