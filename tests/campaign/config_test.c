// Campaigns that are run from a configuration, with no command line.
#include <stdio.h>
#include <string.h>

#include "campaign/store_listener.h"
#include "campaign/worker.h"
#include "fuzz/hosts/hosts.h"
#include "system/workspace.h"
#include "target/back_ends.h"

WORKSPACE_SUITE(config);

static void ignore_note(void *context, const char *line)
{
    (void)context, (void)line;
}

static void ignore_beginning(struct display *self, const char *path)
{
    (void)self, (void)path;
}

static char labels[256];

static void note_label(struct display *self, const char *text)
{
    (void)self;
    snprintf(strchr(labels, '\0'), sizeof labels - strlen(labels), "[%s]", text);
}

static void ignore_figures(struct display *self, const struct fuzzer_stats *stats)
{
    (void)self, (void)stats;
}

static struct display display = {
    {.write = ignore_note}, note_label, ignore_beginning, .update = ignore_figures};

Test(config, a_command_and_the_defaults_find_a_crash)
{
    struct campaign_config config = {.target.command = (char *[]){GUEST("fragile"), "@@", NULL},
                                     .fuzzer = fuzzer_defaults(),
                                     .seeds = "seed",
                                     .output = "out"};
    write_text("seed", "Anything");
    config.fuzzer.stop_at_crash = true;
    struct campaign_result result;
    struct error error;
    cr_assert(campaign_run(&config, &display, &result, &error), "%s", error.message);
    cr_expect(result.has_crash && result.stats.bugs == 1);
    cr_expect_eq(count_files("out/default/crashes/id:000000,sig:11,*"), 1);
}

Test(config, the_display_is_told_when_the_back_end_changes)
{
    struct executor executor = {.reset_name = "fork"};
    struct target target = {.executor = &executor, .back_end = &pt_back_end};
    struct store store = {.facts.target = &target};
    struct store_listener self = {&store, &(struct bug_list){.baseline = NULL},
                                  .display = &display};
    struct listener listener = store_listener_interface(&self);
    struct error error;
    for (int tick = 0; tick < 4; tick++) {
        if (tick == 2) {
            target.back_end = &translate_back_end;
            executor.reset_name = "restore";
        }
        cr_assert(listener.tick(listener.context, &(struct fuzzer_stats){0}, &error));
    }
    cr_expect_str_eq(labels, "[pt, fork][translate, restore]");
    cr_expect_str_eq(store.facts.trace, "translate");
}

Test(config, workers_vary_only_what_the_user_left_open)
{
    struct campaign_config open = {.fuzzer = fuzzer_defaults()}, fixed = open;
    open.fuzzer.random_seed = 5;
    fixed.keeps_host = true;
    fixed.fuzzer.deterministic = DETERMINISTIC_FULL;
    bool varies = false;
    for (unsigned index = 0; index < 8; index++) {
        struct fuzzer_options chosen = worker_strategy(&open, index);
        cr_expect_eq(chosen.random_seed, 5 + index);
        varies |= chosen.host != &auto_host;
        chosen = worker_strategy(&fixed, index);
        cr_expect(chosen.host == &auto_host && chosen.deterministic == DETERMINISTIC_FULL);
    }
    cr_expect(varies);
}
