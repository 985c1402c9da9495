#include "campaign/campaign.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/environment.h"
#include "base/figures.h"
#include "base/stop.h"
#include "campaign/first_inputs.h"
#include "campaign/identity.h"
#include "campaign/store_listener.h"
#include "campaign/strategy.h"
#include "exec/session_player.h"
#include "fuzz/feedbacks/changes.h"
#include "store/place.h"
#include "store/resume_reader.h"

struct campaign {
    const struct campaign_config *config;
    struct display *display;
    struct campaign_result *result;
    struct store store;
    struct workload workload;
    struct strategy strategy;
    struct first_inputs inputs;
    struct peers peers;
    struct known_bugs baseline;
    struct bug_list bug_list;
    struct store_listener listener;
    bool same_target; // as in the run before
};

static const struct listing *earlier_queue(const struct campaign *campaign)
{
    return &campaign->store.earlier.saved[FINDING_QUEUE];
}

static struct identity identity_of(const struct campaign *campaign)
{
    return (struct identity){
        campaign->config->target.command,     &campaign->workload.target.modules,
        campaign->config->target.function,    campaign->workload.config.start,
        campaign->config->target.input_place, campaign->workload.target.program.root,
        campaign->config->target.port};
}

// The exit status is to say whether a saved input still crashes, so -V must not keep one from
// running.
static bool must_resume_in_full(const struct campaign *campaign)
{
    return campaign->config->fuzzer.stop_at_crash && campaign->store.worth_keeping;
}

static bool resume(struct campaign *campaign, struct fuzzer *fuzzer, struct error *error)
{
    const struct log *log = &campaign->workload.log;
    struct store *store = &campaign->store;
    log_note(log, "resuming the campaign in %s: %s queue entries, after %s", store->instance.path,
             figure_count(earlier_queue(campaign)->count).text,
             figure_duration(earlier_runs_end(&store->earlier).ms).text);

    struct error what;
    enum identity_match identity_match =
        identity_compare(identity_of(campaign), &store->instance, &what);
    if (identity_match == IDENTITY_MATCH_CHANGED)
        log_note(log,
                 "the target has changed (%s), so the corpus is measured again, and ranks "
                 "and byte analyses start afresh",
                 what.message);
    campaign->same_target = identity_match == IDENTITY_MATCH_SAME;

    struct resume_reader resume_reader;
    resume_reader_open(&resume_reader, store, &campaign->workload.target, campaign->same_target,
                       log);
    bool ok = fuzzer_resume(fuzzer, &resume_reader.resume_state, error);
    resume_reader_close(&resume_reader);
    if (!ok || *stop_flag())
        return ok;
    // Only now that the command is known to work may it have a say in the crashes' causes.
    campaign->bug_list.replayer.request.timeout_ms = fuzzer_native_timeout_ms(fuzzer);
    return bug_list_resume(&campaign->bug_list, &store->earlier.saved[FINDING_CRASH],
                           campaign->same_target, error);
}

static bool record_changes(const struct campaign *campaign, struct error *error)
{
    const struct instance *instance = &campaign->store.instance;
    if (!campaign->strategy.options.changes) {
        unlinkat(instance->fd, CHANGES_FILE, 0);
        return true;
    }
    struct draft draft;
    changes_write(campaign->strategy.options.changes, draft_open(&draft));
    return instance_write_draft(instance, CHANGES_FILE, &draft, error);
}

// The old checkpoint goes first, so that no kill leaves it beside the record of a new target.
static bool record_start(struct campaign *campaign, struct error *error)
{
    const struct instance *instance = &campaign->store.instance;
    if (!campaign->same_target)
        unlinkat(instance->fd, CHECKPOINT_FILE, 0);
    return identity_save(identity_of(campaign), instance, error) &&
           record_changes(campaign, error) && stall_save(instance, NULL, error) &&
           store_listener_record(&campaign->listener, error);
}

static void announce(struct campaign *campaign)
{
    const char *path = campaign->store.instance.path;
    log_note(&campaign->workload.log, "fuzzing with -s %" PRIu64 "; findings go to %s",
             campaign->store.facts.random_seed, path);
    campaign->display->begin(campaign->display, path);
}

static bool learn_baseline(struct campaign *campaign, struct error *error)
{
    campaign->bug_list.replayer.request.timeout_ms =
        MAX(campaign->config->fuzzer.timeout_ms, WORKLOAD_TIMEOUT_MS);
    return bug_list_use_baseline(&campaign->bug_list, &campaign->baseline, error);
}

static bool start_and_fuzz(struct campaign *campaign, struct fuzzer *fuzzer, struct error *error)
{
    const struct log *log = &campaign->workload.log;
    const char *path = campaign->store.instance.path;
    if (campaign->config->baseline && !learn_baseline(campaign, error))
        return false;
    if (campaign->store.worth_keeping && !resume(campaign, fuzzer, error))
        return false;
    if (*stop_flag() && earlier_queue(campaign)->count > 0) {
        log_note(log, "stopped before the whole queue had run; %s is as it was", path);
        return true;
    }
    if (campaign->config->fuzzer.stop_at_crash && fuzzer_has_crash(fuzzer))
        log_note(log, "an input that is saved in %s/crashes crashes the target", path);
    uint64_t limit = campaign->config->fuzzer.max_seconds;
    if (limit && must_resume_in_full(campaign))
        stop_after((unsigned)(limit - MIN(fuzzer_stats(fuzzer)->elapsed_ms / 1000, limit - 1)));

    if (!first_inputs_dry_run(&campaign->inputs, fuzzer, error))
        return false;
    if (fuzzer_stats(fuzzer)->corpus_count == 0) {
        if (*stop_flag() == SIGALRM && !fuzzer_has_crash(fuzzer))
            return fail(error, "the time ran out before any seed was queued; raise -V");
        if (*stop_flag())
            log_note(log, "stopped before any seed was queued");
        return true;
    }
    if (!record_start(campaign, error))
        return false;
    announce(campaign);

    // After a failure, the last figures are still worth a try, but its message is the one to show.
    struct error later;
    bool ok = fuzzer_run(fuzzer, error);
    ok = store_listener_record(&campaign->listener, ok ? error : &later) && ok;
    campaign->result->stats = campaign->listener.stats;
    return ok;
}

static bool select_context(void *target, uint32_t context, struct error *error)
{
    return contexts_select(target, context, error);
}

static enum file_change check_files(void *target, struct error *why)
{
    return target_check_files(target, why);
}

static struct fuzzer *open_fuzzer(struct campaign *campaign, struct error *error)
{
    struct target *target = &campaign->workload.target;
    struct fuzzer_setup setup = {
        .executor = target->executor,
        .native = target->native,
        .cmplog = target->cmplog,
        .checker = target->checker,
        .scheduled = target_may_translate(target) ? target->scheduled : NULL,
        .modules = &target->modules,
        .edges = target->back_end->has_addresses ? &target->edges : NULL,
        .edges_lack_addresses = !target->back_end->has_addresses,
        .takes_sessions = takes_sessions(&target->setup),
        .calls_function = target->harness,
        .rejecting_status =
            target->harness && target->harness->signature->plan.is_libfuzzer ? DRIVER_REJECTED : 0,
        .spill_folder = campaign->store.instance.path,
        .log = &campaign->workload.log,
        .listener = store_listener_interface(&campaign->listener),
        .source = peers_source(&campaign->peers),
        .target = {select_context, check_files, target},
        .options = campaign->strategy.options,
    };
    struct fuzzer *fuzzer = fuzzer_open(&setup, error);
    if (setup.options.changes && setup.edges)
        setup.options.changes->startup_edges = &target->executor->startup_edges;
    return fuzzer;
}

static void tell_store_of_target(struct campaign *campaign)
{
    struct target *target = &campaign->workload.target;
    struct store *store = &campaign->store;
    store->facts.target = target;
    store->facts.cpu = target->affinity.cpu;
    store->facts.start_time = time(NULL);
    if (takes_sessions(&target->setup)) // a session is no .pcap, whatever its seed was
        return;
    store->facts.extension = campaign->inputs.extension;
    store->contexts = &target->contexts;
}

static bool run_campaign(struct campaign *campaign, struct error *error)
{
    const struct campaign_config *config = campaign->config;
    struct target *target = &campaign->workload.target;
    // -V bounds the comparison of reset modes too, and then counts from the campaign's start.
    unsigned seconds = must_resume_in_full(campaign) ? 0 : (unsigned)config->fuzzer.max_seconds;
    stop_after(seconds);
    target->must_repeat = fuzzer_must_repeat(&campaign->strategy.options);
    if (!workload_choose_reset(&campaign->workload, error))
        return false;
    target_describe(target);
    tell_store_of_target(campaign);
    if (!peers_open(&campaign->peers, config, &campaign->workload, &campaign->store, error))
        return false;
    struct fuzzer *fuzzer = open_fuzzer(campaign, error);
    if (!fuzzer)
        return false;
    bug_list_open(&campaign->bug_list, &campaign->store.instance, target,
                  config->fuzzer.heap_check != HEAP_CHECK_OFF, &campaign->workload.log);
    campaign->listener =
        (struct store_listener){.store = &campaign->store,
                                .bug_list = &campaign->bug_list,
                                .peers = &campaign->peers,
                                .display = campaign->display,
                                .fuzzer = fuzzer,
                                .explains_stalls = !config->is_follower,
                                .has_seeds = campaign->inputs.source != SOURCE_SAMPLES};
    stop_after(seconds);
    bool ok = start_and_fuzz(campaign, fuzzer, error);
    if (ok && *stop_flag() == SIGBUS)
        ok = target_check_files(target, error) == FILE_SAME;
    campaign->result->has_crash = fuzzer_has_crash(fuzzer);
    bug_list_close(&campaign->bug_list);
    fuzzer_close(fuzzer);
    return ok;
}

// Whether this command may carry on what is in the folder.
static bool check_earlier_campaign(const struct campaign *campaign, struct error *error)
{
    const struct campaign_config *config = campaign->config;
    const char *path = campaign->store.instance.path;
    if (earlier_queue(campaign)->count == 0)
        return !config->must_resume ||
               fail(error,
                    "there is no campaign to resume in %s; name its folder with -o (and its "
                    "instance with -M or -S), or leave out `-i -`",
                    path);
    return (config->must_resume || place_check_program(path, config->target.command[0], error)) &&
           place_check_function(path, config->target.function, config->must_resume, error);
}

static bool prepare(struct campaign *campaign, struct error *error)
{
    const struct campaign_config *config = campaign->config;
    struct workload *workload = &campaign->workload;
    if (!strategy_open(&campaign->strategy, config, &workload->log, error))
        return false;
    campaign->strategy.options.stop = workload->config.stop;
    return (!config->baseline || baseline_open(&campaign->baseline, config->baseline, error)) &&
           check_earlier_campaign(campaign, error) &&
           first_inputs_open(&campaign->inputs, config, workload, &campaign->store, error) &&
           strategy_complete(&campaign->strategy, config, &workload->target, &campaign->store,
                             error);
}

static bool run_in_store(struct campaign *campaign, struct error *error)
{
    const struct fuzzer_options *options = &campaign->config->fuzzer;
    struct workload *workload = &campaign->workload;
    workload_open(workload, campaign->config->target, options->timeout_ms);
    workload->log = campaign->display->log;
    workload->config.favours_speed = true;
    workload->config.watches_cases = options->host->wants_cases;
    workload->config.fixed_clocks = options->random_seed_given;
    workload->config.scratch_seed = options->random_seed_given ? &options->random_seed : NULL;
    workload->config.pin = !environment_flag("AFL_NO_AFFINITY");
    workload_use_plain_messages();

    bool ok = prepare(campaign, error) && run_campaign(campaign, error);

    baseline_close(&campaign->baseline);
    peers_close(&campaign->peers);
    strategy_close(&campaign->strategy);
    workload_close(workload);
    first_inputs_close(&campaign->inputs);
    return ok;
}

bool campaign_run(const struct campaign_config *config, struct display *display,
                  struct campaign_result *result, struct error *error)
{
    struct campaign campaign = {.config = config, .display = display, .result = result};
    struct campaign_facts facts = {
        .invocation = config->invocation ? config->invocation : (char *[]){"truzz-pt", NULL},
        .command = config->target.command,
        .function = config->target.function,
        .name = *config->instance.text ? config->instance.text : NULL,
        .is_main = config->instance.is_main,
        .random_seed = config->fuzzer.random_seed,
    };
    *result = (struct campaign_result){0};
    if (!store_open(&campaign.store, config->output, &facts, &display->log, error))
        return false;
    bool ok = run_in_store(&campaign, error);
    store_close(&campaign.store);
    return ok;
}
