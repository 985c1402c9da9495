#include "report/timeline.h"

#include <criterion/criterion.h>
#include <math.h>

#include "base/random.h"
#include "playground.h"

#define HEADER "# relative_time, saved_crashes, execs_per_sec, total_execs, edges_found\n"

enum {
    LAST = TIMELINE_POINTS - 1
};

TestSuite(timeline, .init = playground_enter, .fini = playground_leave);

static struct timeline read_timeline(void)
{
    struct archive archive;
    struct error error;
    struct timeline timeline;
    cr_assert(archive_open(&archive, "out", &error), "%s", error.message);
    timeline_read(&timeline, &archive);
    archive_close(&archive);
    return timeline;
}

Test(timeline, sums_instances_by_the_clock)
{
    shell("mkdir -p out/a/queue out/b/queue");
    put_file("out/a/fuzzer_stats",
             "last_update : 1100\nrun_time : 100\nexecs_done : 1000\nlast_find : 1030\n");
    put_file("out/a/plot_data", HEADER "0, 0, 10.00, 0, 0\n100, 1, 10.00, 1000, 400\n");
    put_file("out/b/fuzzer_stats", "last_update : 1200\nrun_time : 150\nexecs_done : 450\n");
    put_file("out/b/plot_data", HEADER "0, 0, 3.00, 0, 100\r\n150, 2, 3.00, 450, 700\r\n");

    struct timeline timeline = read_timeline();
    cr_expect(timeline.has_history && timeline.seconds == 200 && timeline.execs == 1450);
    cr_expect(timeline.started == 1000 && timeline.last_find == 30 && !timeline.running);
    cr_expect(timeline.speed[LAST / 8] == 10 && timeline.edges[LAST / 8] == 100);
    cr_expect(timeline.speed[LAST / 2] == 13 && timeline.edges[LAST / 2] == 400);
    cr_expect(timeline.speed[LAST] == 3 && timeline.edges[LAST] == 700);
    cr_expect_eq(timeline.crashes[LAST], 3);
}

Test(timeline, leaves_out_rows_that_are_broken_undone_or_unfinished)
{
    shell("mkdir -p out/a/queue");
    put_file("out/a/plot_data", HEADER "0, 0, 1, 0, 10\n50, 0, 1, 0, 999\n\nnan, 0, 1, 0, 5\n"
                                       "7, 0, -1, 0, 5\n8, 0\n10, 0, 1, 0, 30\n20, 0, 1, 0, 4");
    struct timeline timeline = read_timeline();
    cr_expect(timeline.seconds == 10 && timeline.edges[LAST / 2] == 20 &&
              timeline.edges[LAST] == 30);
}

Test(timeline, does_without_files_and_never_opens_a_pipe)
{
    shell("mkdir -p out/a/queue && mkfifo out/a/plot_data");
    struct timeline timeline = read_timeline();
    cr_expect(!timeline.has_history && !timeline.seconds && !timeline.execs);
}

Test(timeline, gives_finite_figures_for_any_text)
{
    shell("mkdir -p out/a/queue");
    struct random random = {1};
    for (int round = 0; round < 500; round++) {
        char text[] =
            HEADER "0, 0, 1.5, 0, 10\n5, 0, 2000, 9, 20\n100, 1, 7, 99, 30\n1000, 1, 7, 99, 30\n";
        static const char alphabet[] = "0123456789e.-, \n#inf";
        for (int i = 0; i < 4; i++)
            text[random_below(&random, sizeof text - 1)] =
                alphabet[random_below(&random, sizeof alphabet - 1)];
        put_file("out/a/plot_data", text);
        struct timeline timeline = read_timeline();
        bool sound = !timeline.has_history || timeline.seconds > 0;
        for (size_t i = 0; i <= LAST; i++)
            sound &= isfinite(timeline.edges[i] + timeline.speed[i]) && timeline.edges[i] >= 0 &&
                     timeline.speed[i] >= 0;
        cr_assert(sound, "%s", text);
    }
}
