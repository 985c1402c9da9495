#include "campaign/campaign.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/environment.h"
#include "base/figures.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/stop.h"
#include "campaign/identity.h"
#include "campaign/mutators.h"
#include "campaign/store_listener.h"
#include "exec/session_player.h"
#include "fuzz/feedbacks/changes.h"
#include "seeds/samples.h"
#include "seeds/session_samples.h"
#include "store/names.h"
#include "store/place.h"
#include "store/resume_reader.h"
#include "target/back_ends.h"
#include "target/start_input.h"

enum {
    SEED_TIMEOUT_MS = 1000 // for a seed, before there is a calibrated time-out; as in AFL++
};

// What the workload's inputs are.
enum inputs {
    INPUTS_SEEDS,
    INPUTS_SAMPLES,
    INPUTS_EXCERPT, // of the earlier queue, only to try the target on
};

struct campaign {
    const struct campaign_config *config;
    struct fuzzer_options strategy; // the configuration's, with what had to be loaded
    struct display *display;
    struct campaign_result *result;
    struct store store;
    struct workload workload;
    enum inputs inputs;
    char *extension;
    char *start_input; // where that is stored
    struct dictionary dictionary;
    struct campaign_mutators mutators;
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

// On an even sample of the inputs.
static bool choose_reset(struct workload *workload, struct error *error)
{
    struct input inputs[BATCH_MAX_INPUTS];
    size_t total = workload->inputs.count, wanted = MIN(total, BATCH_MAX_INPUTS), count = 0;
    for (size_t bytes = 0; count < wanted && batch_has_room(count, bytes); count++) {
        if (!workload_read(workload, count * total / wanted, &inputs[count], error))
            return false;
        inputs[count].size = MIN(inputs[count].size, config_input_limit(&workload->config));
        bytes += inputs[count].size;
    }
    return target_choose_reset(&workload->target, inputs, count, error);
}

static bool select_context(void *target, uint32_t context, struct error *error)
{
    return contexts_select(target, context, error);
}

static enum file_change check_files(void *target, struct error *why)
{
    return target_check_files(target, why);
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

static bool read_seed(void *context, size_t index, struct seed *seed, struct error *error)
{
    struct campaign *campaign = context;
    struct workload *workload = &campaign->workload;
    *seed = (struct seed){.name = workload->inputs.items[index].path};
    return workload_read(workload, index, &seed->input, error) &&
           (campaign->inputs == INPUTS_SAMPLES ||
            contexts_of_file(&workload->target, seed->name, seed->input, &seed->context, error));
}

static bool dry_run(struct campaign *campaign, struct fuzzer *fuzzer, struct error *error)
{
    struct workload *workload = &campaign->workload;
    struct seed_source seeds = {campaign->inputs == INPUTS_EXCERPT ? 0 : workload->inputs.count,
                                campaign->inputs == INPUTS_SAMPLES, read_seed, campaign};
    bool ok = fuzzer_dry_run(fuzzer, &seeds, error);
    seeds_close(&workload->inputs);
    return ok;
}

static bool record_changes(const struct campaign *campaign, struct error *error)
{
    const struct instance *instance = &campaign->store.instance;
    if (!campaign->strategy.changes) {
        unlinkat(instance->fd, CHANGES_FILE, 0);
        return true;
    }
    struct draft draft;
    changes_write(campaign->strategy.changes, draft_open(&draft));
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
    const struct campaign_facts *facts = &campaign->store.facts;
    const char *path = campaign->store.instance.path;
    log_note(&campaign->workload.log, "fuzzing with -s %" PRIu64 "; findings go to %s",
             facts->random_seed, path);
    char *manner = format_string("%s, %s", facts->trace, facts->reset);
    campaign->display->begin(campaign->display, manner, path);
    free(manner);
}

static bool learn_baseline(struct campaign *campaign, struct error *error)
{
    campaign->bug_list.replayer.request.timeout_ms =
        MAX(campaign->strategy.timeout_ms, WORKLOAD_TIMEOUT_MS);
    return bug_list_use_baseline(&campaign->bug_list, &campaign->baseline, error);
}

static bool conduct(struct campaign *campaign, struct fuzzer *fuzzer, struct error *error)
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
    if (campaign->strategy.stop_at_crash && fuzzer_has_crash(fuzzer))
        log_note(log, "an input that is saved in %s/crashes crashes the target", path);

    if (!dry_run(campaign, fuzzer, error))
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

static bool run_campaign(struct campaign *campaign, struct error *error)
{
    // -V bounds the comparison of reset modes too, and then counts from the campaign's start.
    struct target *target = &campaign->workload.target;
    unsigned seconds = (unsigned)campaign->strategy.max_seconds;
    stop_after(seconds);
    target->must_repeat = fuzzer_must_repeat(&campaign->strategy);
    if (!choose_reset(&campaign->workload, error))
        return false;
    target_describe(target);
    campaign->store.facts.target = target;
    campaign->store.facts.trace = target->back_end->name;
    campaign->store.facts.reset = target->executor->reset_name;
    // A session is no .pcap, whatever its seed was.
    bool has_sessions = takes_sessions(&target->setup);
    campaign->store.facts.extension = has_sessions ? NULL : campaign->extension;
    campaign->store.contexts = has_sessions ? NULL : &target->contexts;
    campaign->store.facts.cpu = target->affinity.cpu;
    campaign->store.facts.start_time = time(NULL);

    if (!peers_open(&campaign->peers, campaign->config, &campaign->workload, &campaign->store,
                    error))
        return false;

    struct fuzzer_setup setup = {
        .executor = target->executor,
        .native = target->native,
        .cmplog = target->cmplog,
        .checker = target->checker,
        .scheduled = target_may_translate(target) ? target->scheduled : NULL,
        .modules = &target->modules,
        .edges = target->back_end->has_addresses ? &target->edges : NULL,
        .edges_lack_addresses = !target->back_end->has_addresses,
        .takes_sessions = has_sessions,
        .calls_function = target->harness,
        .rejecting_status =
            target->harness && target->harness->signature->plan.is_libfuzzer ? DRIVER_REJECTED : 0,
        .spill_folder = campaign->store.instance.path,
        .log = &campaign->workload.log,
        .listener = store_listener_interface(&campaign->listener),
        .source = peers_source(&campaign->peers),
        .target = {select_context, check_files, target},
        .options = campaign->strategy,
    };
    struct fuzzer *fuzzer = fuzzer_open(&setup, error);
    if (!fuzzer)
        return false;
    if (setup.options.changes && setup.edges)
        setup.options.changes->startup_edges = &target->executor->startup_edges;
    bug_list_open(&campaign->bug_list, &campaign->store.instance, target,
                  campaign->strategy.heap_check != HEAP_CHECK_OFF, setup.log);
    campaign->listener =
        (struct store_listener){.store = &campaign->store,
                                .bug_list = &campaign->bug_list,
                                .peers = &campaign->peers,
                                .display = campaign->display,
                                .fuzzer = fuzzer,
                                .target = campaign->config->is_follower ? NULL : target,
                                .has_seeds = campaign->inputs != INPUTS_SAMPLES};
    stop_after(seconds);
    bool ok = conduct(campaign, fuzzer, error);
    if (ok && *stop_flag() == SIGBUS)
        ok = target_check_files(target, error) == FILE_SAME;
    campaign->result->has_crash = fuzzer_has_crash(fuzzer);
    bug_list_close(&campaign->bug_list);
    fuzzer_close(fuzzer);
    return ok;
}

static void add_compiled_tokens(struct campaign *campaign)
{
    const struct executor *executor = campaign->workload.target.executor;
    struct dictionary *dictionary = &campaign->dictionary;
    size_t before = dictionary->count;
    const uint8_t *bytes;
    for (uint32_t offset = 0, size; (size = executor->next_token(executor, &offset, &bytes));) {
        struct token token = {.size = size < TOKEN_MAX_SIZE ? size : TOKEN_MAX_SIZE};
        memcpy(token.bytes, bytes, token.size);
        dictionary_add(dictionary, &token);
    }
    if (dictionary->count > before)
        log_note(&campaign->workload.log,
                 "dictionary tokens that afl-cc built into the target: %zu",
                 dictionary->count - before);
}

static void infer_extension(struct campaign *campaign, bool trusts_seeds)
{
    const struct listing *queue = earlier_queue(campaign);
    const char *name = NULL;
    for (size_t i = 0; i < queue->count; i++)
        name = name_with_usual_extension(name, queue->files[i].name, trusts_seeds);
    if (name)
        campaign->workload.config.extension = path_extension(name);
}

static void load_excerpt(struct campaign *campaign)
{
    const struct listing *queue = earlier_queue(campaign);
    size_t count = MIN(queue->count, BATCH_MAX_INPUTS);
    for (size_t i = 0; i < count && batch_has_room(i, campaign->workload.inputs.bytes); i++) {
        char *name = format_string("queue/%s", queue->files[i * queue->count / count].name);
        uint8_t *data;
        size_t size;
        struct error ignored; // resuming names the files that cannot be read
        if (instance_read(&campaign->store.instance, name, INPUT_MAX_SIZE, &data, &size, &ignored))
            seeds_add(&campaign->workload.inputs, name, data, size);
        free(name);
    }
}

// A campaign that has a queue can do without the seeds, which may be long gone.
static bool load_seeds(struct campaign *campaign, struct error *error)
{
    struct workload *workload = &campaign->workload;
    struct error why;
    // The campaign may lie among its seeds, as under `-i .`.
    struct seed_limits limits = {INPUT_MAX_SIZE, .on_demand = true,
                                 .except = campaign->store.instance.path};
    if (seeds_load(&workload->inputs, campaign->config->seeds, limits, &workload->log, &why))
        return true;
    if (earlier_queue(campaign)->count == 0)
        return fail(error,
                    "%s; give -i files of 1 byte to 64 MiB, or leave it out to start from "
                    "built-in samples",
                    why.message);
    log_note(&workload->log, "%s; going on with the campaign's queue alone", why.message);
    return true;
}

static bool choose_inputs(struct campaign *campaign, struct error *error)
{
    const struct campaign_config *config = campaign->config;
    struct workload *workload = &campaign->workload;
    bool has_queue = earlier_queue(campaign)->count > 0;
    if (config->must_resume && !has_queue)
        return fail(error,
                    "there is no campaign to resume in %s; name its folder with -o (and "
                    "its instance with -M or -S), or leave out `-i -`",
                    campaign->store.instance.path);
    if (has_queue && !config->must_resume &&
        !place_check_program(campaign->store.instance.path, config->target.command[0], error))
        return false;
    if (has_queue && !place_check_function(campaign->store.instance.path, config->target.function,
                                           config->must_resume, error))
        return false;
    if (config->seeds && !load_seeds(campaign, error))
        return false;

    // A start that was cut short has recorded nothing, and may not have tried every sample.
    bool has_begun = has_queue && campaign->store.earlier.recorded.start_time;
    bool names_inputs = config->seeds || config->must_resume;
    campaign->inputs = workload->inputs.count > 0  ? INPUTS_SEEDS
                       : names_inputs || has_begun ? INPUTS_EXCERPT
                                                   : INPUTS_SAMPLES;
    // AFL++ names its finds without the extension, so there the seeds know better.
    bool was_ours = faccessat(campaign->store.instance.fd, TARGET_FILE, F_OK, 0) == 0;
    if (!workload->config.extension && has_queue &&
        (campaign->inputs == INPUTS_EXCERPT || was_ours))
        infer_extension(campaign, names_inputs);
    return true;
}

static bool load_places(struct campaign *campaign, struct error *error)
{
    const struct target *target = &campaign->workload.target;
    const struct log *log = &campaign->workload.log;
    struct fuzzer_options *chosen = &campaign->strategy;
    if (chosen->error_sites_path) {
        chosen->error_sites =
            places_load(chosen->error_sites_path, &target->modules, &target->edges, log, error);
        if (!chosen->error_sites)
            return false;
        chosen->error_sites->edges_lack_addresses = !target->back_end->has_addresses;
    }
    if (chosen->changes_path) {
        chosen->changes =
            changes_load(chosen->changes_path, &target->modules, &target->edges, log, error);
        if (!chosen->changes)
            return false;
        chosen->changes->edges_lack_addresses = !target->back_end->has_addresses;
    }
    return true;
}

// A campaign keeps its start input, since a finding may need just that one.
static bool start_target(struct campaign *campaign, struct error *error)
{
    struct workload *workload = &campaign->workload;
    const struct instance *instance = &campaign->store.instance;
    const struct input *start = &workload->config.start;
    campaign->start_input = format_string("%s/" START_INPUT_FILE, instance->path);
    // Without a queue, what is there is left from a start that failed.
    if (!workload->config.start_input && earlier_queue(campaign)->count > 0 &&
        access(campaign->start_input, F_OK) == 0)
        workload->config.start_input = campaign->start_input;
    if (!workload_start(workload, SEED_TIMEOUT_MS, error))
        return false;
    workload->config.start_input = start->data ? campaign->start_input : NULL;
    return !start->data ||
           instance_write(instance, START_INPUT_FILE, start->data, start->size, true, error);
}

static bool prepare(struct campaign *campaign, struct error *error)
{
    const struct campaign_config *config = campaign->config;
    struct workload *workload = &campaign->workload;
    if (config->baseline && !baseline_open(&campaign->baseline, config->baseline, error))
        return false;
    for (const char *const *path = config->dictionaries; path && *path; path++)
        if (!dictionary_load(&campaign->dictionary, *path, &workload->log, error))
            return false;

    if (!choose_inputs(campaign, error))
        return false;

    // A copy, since the seeds are let go after the dry run.
    const char *extension = workload->config.extension ? workload->config.extension
                                                       : seeds_extension(&workload->inputs);
    if (extension)
        workload->config.extension = campaign->extension = format_string("%s", extension);
    if (!start_target(campaign, error) ||
        !campaign_mutators_open(&campaign->mutators, config, &campaign->store,
                                &workload->target.setup, &campaign->strategy, error))
        return false;
    if (contexts_can_vary(&workload->target) && !config->target.extension_is_fixed)
        seeds_group(&workload->inputs);
    if (!load_places(campaign, error))
        return false;
    if (workload->target.executor->next_token && !environment_flag("AFL_NO_AUTODICT"))
        add_compiled_tokens(campaign);
    if (campaign->dictionary.count)
        campaign->strategy.dictionary = &campaign->dictionary;
    // Only now, for their extensions say nothing about the target.
    if (campaign->inputs == INPUTS_SAMPLES && takes_sessions(&workload->target.setup))
        session_samples_add(&workload->inputs, &workload->target.setup.endpoint);
    else if (campaign->inputs == INPUTS_SAMPLES)
        samples_add(&workload->inputs);
    if (campaign->inputs == INPUTS_EXCERPT)
        load_excerpt(campaign);
    return true;
}

static bool run_in_store(struct campaign *campaign, struct error *error)
{
    struct workload *workload = &campaign->workload;
    workload_open(workload, campaign->config->target, campaign->strategy.timeout_ms);
    workload->log = campaign->display->log;
    workload->config.load_once = true;
    campaign->strategy.stop = workload->config.stop;
    workload->config.fixed_clocks = campaign->strategy.random_seed_given;
    if (campaign->strategy.random_seed_given)
        workload->config.scratch_seed = &campaign->strategy.random_seed;
    workload_use_plain_messages();
    workload->config.pin = !environment_flag("AFL_NO_AFFINITY");

    bool ok = prepare(campaign, error) && run_campaign(campaign, error);

    baseline_close(&campaign->baseline);
    peers_close(&campaign->peers);
    campaign_mutators_close(&campaign->mutators);
    dictionary_close(&campaign->dictionary);
    places_close(campaign->strategy.error_sites);
    places_close(campaign->strategy.changes);
    workload_close(workload);
    free(campaign->extension);
    free(campaign->start_input);
    return ok;
}

bool campaign_run(const struct campaign_config *config, struct display *display,
                  struct campaign_result *result, struct error *error)
{
    struct campaign campaign = {
        .config = config, .strategy = config->fuzzer, .display = display, .result = result};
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
