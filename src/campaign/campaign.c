#include "campaign/campaign.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/figures.h"
#include "base/memory.h"
#include "base/path.h"
#include "campaign/identity.h"
#include "campaign/store_listener.h"
#include "cli/stop.h"
#include "exec/afl/afl.h"
#include "fuzz/feedbacks/places.h"
#include "seeds/samples.h"
#include "store/names.h"
#include "store/place.h"
#include "store/resume_reader.h"

enum {
    SEED_TIMEOUT_MS = 1000 // for a seed, before there is a calibrated time-out; as in AFL++
};

// What the rig's inputs are.
enum inputs {
    INPUTS_SEEDS,
    INPUTS_SAMPLES,
    INPUTS_EXCERPT, // of the earlier queue, only to try the target on
};

struct session {
    const struct options *options;
    struct campaign_options strategy;
    struct audience *audience;
    struct session_result *result;
    struct store store;
    struct rig rig;
    enum inputs inputs;
    char *extension;
    struct dictionary dictionary;
    struct peers peers;
    struct ledger ledger;
    struct scribe scribe;
    bool same_target; // as in the run before
};

static const struct listing *earlier_queue(const struct session *session)
{
    return &session->store.past.saved[FINDING_QUEUE];
}

static struct identity identity_of(const struct session *session)
{
    return (struct identity){session->options->target, &session->rig.harness.modules};
}

// On an even sample of the inputs.
static bool choose_reset(struct rig *rig, struct error *error)
{
    struct input inputs[BATCH_MAX_INPUTS];
    size_t count = MIN(rig->inputs.count, BATCH_MAX_INPUTS);
    for (size_t i = 0; i < count; i++)
        if (!rig_read(rig, i * rig->inputs.count / count, &inputs[i], error))
            return false;
    return harness_choose_reset(&rig->harness, inputs, count, error);
}

static bool select_context(void *harness, uint32_t context, struct error *error)
{
    return contexts_select(harness, context, error);
}

static enum file_change check_files(void *harness, struct error *why)
{
    return harness_check_files(harness, why);
}

static bool resume(struct session *session, struct campaign *campaign, struct error *error)
{
    const struct log *log = &session->rig.log;
    struct store *store = &session->store;
    log_note(log, "resuming the campaign in %s: %s queue entries, after %s", store->instance.path,
             figure_count(earlier_queue(session)->count).text,
             figure_duration(past_end(&store->past).ms).text);

    struct error what;
    enum likeness likeness = identity_compare(identity_of(session), &store->instance, &what);
    if (likeness == LIKENESS_CHANGED)
        log_note(log,
                 "the target has changed (%s), so the corpus is measured again, and ranks "
                 "and byte analyses start afresh",
                 what.message);
    session->same_target = likeness == LIKENESS_SAME;

    struct heritage heritage;
    heritage_open(&heritage, store, &session->rig.harness, session->same_target, log);
    bool ok = campaign_resume(campaign, &heritage.legacy, error);
    heritage_close(&heritage);
    if (!ok || *stop_flag())
        return ok;
    // Only now that the command is known to work may it have a say in the crashes' causes.
    return ledger_resume(&session->ledger, &store->past.saved[FINDING_CRASH], session->same_target,
                         error);
}

static bool read_seed(void *context, size_t index, struct seed *seed, struct error *error)
{
    struct session *session = context;
    struct rig *rig = &session->rig;
    *seed = (struct seed){.name = rig->inputs.items[index].path};
    return rig_read(rig, index, &seed->input, error) &&
           (session->inputs == INPUTS_SAMPLES ||
            contexts_of_file(&rig->harness, seed->name, seed->input, &seed->context, error));
}

static bool dry_run(struct session *session, struct campaign *campaign, struct error *error)
{
    struct rig *rig = &session->rig;
    struct seed_source seeds = {session->inputs == INPUTS_EXCERPT ? 0 : rig->inputs.count,
                                session->inputs == INPUTS_SAMPLES, read_seed, session};
    bool ok = campaign_dry_run(campaign, &seeds, error);
    seeds_close(&rig->inputs);
    return ok;
}

// The old checkpoint goes first, so that no kill leaves it beside the record of a new target.
static bool record_start(struct session *session, struct error *error)
{
    const struct instance *instance = &session->store.instance;
    if (!session->same_target)
        unlinkat(instance->fd, CHECKPOINT_FILE, 0);
    return identity_save(identity_of(session), instance, error) &&
           scribe_record(&session->scribe, error);
}

static void announce(struct session *session)
{
    const struct campaign_facts *facts = &session->store.facts;
    const char *path = session->store.instance.path;
    log_note(&session->rig.log, "fuzzing with -s %" PRIu64 "; findings go to %s",
             facts->random_seed, path);
    char *manner = format_string("%s, %s", facts->trace, facts->reset);
    session->audience->begin(session->audience, manner, path);
    free(manner);
}

static bool conduct(struct session *session, struct campaign *campaign, struct error *error)
{
    const struct log *log = &session->rig.log;
    const char *path = session->store.instance.path;
    if (session->store.worth_keeping && !resume(session, campaign, error))
        return false;
    if (*stop_flag() && earlier_queue(session)->count > 0) {
        log_note(log, "stopped before the whole queue had run; %s is as it was", path);
        return true;
    }
    if (session->strategy.stop_at_crash && campaign_has_crash(campaign))
        log_note(log, "an input that is saved in %s/crashes crashes the target", path);

    if (!dry_run(session, campaign, error))
        return false;
    if (campaign_stats(campaign)->corpus_count == 0) {
        if (*stop_flag() == SIGALRM && !campaign_has_crash(campaign))
            return fail(error, "the time ran out before any seed was queued; raise -V");
        if (*stop_flag())
            log_note(log, "stopped before any seed was queued");
        return true;
    }
    if (!record_start(session, error))
        return false;
    announce(session);

    // After a failure, the last figures are still worth a try, but its message is the one to show.
    struct error later;
    bool ok = campaign_run(campaign, error);
    ok = scribe_record(&session->scribe, ok ? error : &later) && ok;
    session->result->stats = session->scribe.stats;
    return ok;
}

static bool run_campaign(struct session *session, struct error *error)
{
    // -V bounds the comparison of reset modes too, and then counts from the campaign's start.
    struct harness *harness = &session->rig.harness;
    unsigned seconds = (unsigned)session->options->seconds.value;
    stop_after(seconds);
    if (!choose_reset(&session->rig, error))
        return false;
    harness_describe(harness);
    session->store.facts.harness = harness;
    session->store.facts.trace = harness->trace_name;
    session->store.facts.reset = harness->reset_name;
    session->store.facts.extension = session->extension;
    session->store.contexts = &harness->contexts;
    session->store.facts.cpu = harness->cpu;
    session->store.facts.start_time = time(NULL);

    if (!peers_open(&session->peers, session->options, &session->rig, &session->store, error))
        return false;

    struct campaign_setup setup = {
        .executor = harness->executor,
        .native = harness->native,
        .spy = harness->spy,
        .checker = harness->checker,
        .modules = &harness->modules,
        .edges = harness->uses_afl ? NULL : &harness->edges,
        .edges_lack_addresses = harness->uses_afl,
        .log = &session->rig.log,
        .observer = scribe_observer(&session->scribe),
        .source = peers_source(&session->peers),
        .target = {select_context, check_files, harness},
        .options = session->strategy,
    };
    struct campaign *campaign = campaign_open(&setup, error);
    if (!campaign)
        return false;
    ledger_open(&session->ledger, &session->store.instance, harness,
                session->strategy.heap_check != HEAP_CHECK_OFF, setup.log);
    session->scribe = (struct scribe){.store = &session->store,
                                      .ledger = &session->ledger,
                                      .peers = &session->peers,
                                      .audience = session->audience,
                                      .campaign = campaign};
    stop_after(seconds);
    bool ok = conduct(session, campaign, error);
    if (ok && *stop_flag() == SIGBUS)
        ok = harness_check_files(harness, error) == FILE_SAME;
    session->result->has_crash = campaign_has_crash(campaign);
    ledger_close(&session->ledger);
    campaign_close(campaign);
    return ok;
}

static void add_compiled_tokens(struct session *session)
{
    const struct afl_hello *hello = afl_hello_of(session->rig.harness.executor);
    struct dictionary *dictionary = &session->dictionary;
    size_t before = dictionary->count;
    const uint8_t *bytes;
    for (uint32_t offset = 0, size; (size = afl_hello_next_token(hello, &offset, &bytes));) {
        struct token token = {.size = size < TOKEN_MAX_SIZE ? size : TOKEN_MAX_SIZE};
        memcpy(token.bytes, bytes, token.size);
        dictionary_add(dictionary, &token);
    }
    if (dictionary->count > before)
        log_note(&session->rig.log, "dictionary tokens that afl-cc built into the target: %zu",
                 dictionary->count - before);
}

static void infer_extension(struct session *session, bool trusts_seeds)
{
    const struct listing *queue = earlier_queue(session);
    const char *name = NULL;
    for (size_t i = 0; i < queue->count; i++)
        name = name_with_usual_extension(name, queue->files[i].name, trusts_seeds);
    if (name)
        session->rig.wishes.extension = path_extension(name);
}

static void load_excerpt(struct session *session)
{
    const struct listing *queue = earlier_queue(session);
    size_t count = MIN(queue->count, BATCH_MAX_INPUTS);
    for (size_t i = 0; i < count; i++) {
        char *name = format_string("queue/%s", queue->files[i * queue->count / count].name);
        uint8_t *data;
        size_t size;
        struct error ignored; // resuming names the files that cannot be read
        if (instance_read(&session->store.instance, name, INPUT_MAX_SIZE, &data, &size, &ignored))
            seeds_add(&session->rig.inputs, name, data, size);
        free(name);
    }
}

// A campaign that has a queue can do without the seeds, which may be long gone.
static bool load_seeds(struct session *session, struct error *error)
{
    struct rig *rig = &session->rig;
    struct error why;
    // The campaign may lie among its seeds, as under `-i .`.
    struct seed_limits limits = {INPUT_MAX_SIZE, .on_demand = true,
                                 .except = session->store.instance.path};
    if (seeds_load(&rig->inputs, session->options->input, limits, &rig->log, &why))
        return true;
    if (earlier_queue(session)->count == 0)
        return fail(error,
                    "%s; give -i files of 1 byte to 1 MiB, or leave it out to start from "
                    "built-in samples",
                    why.message);
    log_note(&rig->log, "%s; going on with the campaign's queue alone", why.message);
    return true;
}

static bool choose_inputs(struct session *session, struct error *error)
{
    const struct options *options = session->options;
    struct rig *rig = &session->rig;
    bool has_queue = earlier_queue(session)->count > 0;
    if (options->must_resume && !has_queue)
        return fail(error,
                    "there is no campaign to resume in %s; name its folder with -o (and "
                    "its instance with -M or -S), or leave out `-i -`",
                    session->store.instance.path);
    if (has_queue && !options->must_resume &&
        !place_check_program(session->store.instance.path, options->target[0], error))
        return false;
    if (options->input && !load_seeds(session, error))
        return false;

    // A start that was cut short has recorded nothing, and may not have tried every sample.
    bool has_begun = has_queue && session->store.past.recorded.start_time;
    bool names_inputs = options->input || options->must_resume;
    session->inputs = rig->inputs.count > 0       ? INPUTS_SEEDS
                      : names_inputs || has_begun ? INPUTS_EXCERPT
                                                  : INPUTS_SAMPLES;
    // AFL++ names its finds without the extension, so there the seeds know better.
    bool was_ours = faccessat(session->store.instance.fd, TARGET_FILE, F_OK, 0) == 0;
    if (!rig->wishes.extension && has_queue && (session->inputs == INPUTS_EXCERPT || was_ours))
        infer_extension(session, names_inputs);
    return true;
}

static bool load_places(struct session *session, const char *path, struct places **places,
                        struct error *error)
{
    struct harness *harness = &session->rig.harness;
    if (path)
        *places = places_load(path, &harness->modules, &harness->edges, &session->rig.log, error);
    return !path || *places;
}

static bool prepare(struct session *session, struct error *error)
{
    const struct options *options = session->options;
    struct rig *rig = &session->rig;
    for (size_t i = 0; i < options->dictionaries.count; i++)
        if (!dictionary_load(&session->dictionary, options->dictionaries.items[i], &rig->log,
                             error))
            return false;

    if (!choose_inputs(session, error))
        return false;

    // A copy, since the seeds are let go after the dry run.
    const char *extension =
        rig->wishes.extension ? rig->wishes.extension : seeds_extension(&rig->inputs);
    if (extension)
        rig->wishes.extension = session->extension = format_string("%s", extension);
    if (!rig_start(rig, SEED_TIMEOUT_MS, error))
        return false;
    if (contexts_can_vary(&rig->harness) && !options->extension)
        seeds_group(&rig->inputs);
    if (!load_places(session, options->error_sites, &session->strategy.error_sites, error) ||
        !load_places(session, options->changes, &session->strategy.changes, error))
        return false;
    if (rig->harness.uses_afl && !environment_flag("AFL_NO_AUTODICT"))
        add_compiled_tokens(session);
    if (session->dictionary.count)
        session->strategy.dictionary = &session->dictionary;
    // Only now, for their extensions say nothing about the target.
    if (session->inputs == INPUTS_SAMPLES)
        samples_add(&rig->inputs);
    if (session->inputs == INPUTS_EXCERPT)
        load_excerpt(session);
    return true;
}

static bool run_in_store(struct session *session, struct error *error)
{
    struct rig *rig = &session->rig;
    rig_open(rig, session->options);
    rig->log = session->audience->log;
    rig->wishes.load_once = true;
    rig->wishes.fixed_clocks = session->options->random_seed.given;
    if (session->options->random_seed.given)
        rig->wishes.scratch_seed = &session->strategy.random_seed;
    rig_use_plain_messages();
    rig->wishes.pin = !environment_flag("AFL_NO_AFFINITY");

    bool ok = prepare(session, error) && run_campaign(session, error);

    peers_close(&session->peers);
    dictionary_close(&session->dictionary);
    places_close(session->strategy.error_sites);
    places_close(session->strategy.changes);
    rig_close(rig);
    free(session->extension);
    return ok;
}

bool session_run(const struct options *options, struct campaign_options strategy,
                 struct audience *audience, struct session_result *result, struct error *error)
{
    struct session session = {
        .options = options, .strategy = strategy, .audience = audience, .result = result};
    struct campaign_facts facts = {
        .invocation = options->invocation,
        .target = options->target,
        .name = *options->instance.text ? options->instance.text : NULL,
        .is_main = options->instance.is_main,
        .random_seed = strategy.random_seed,
    };
    *result = (struct session_result){0};
    if (!store_open(&session.store, options->output, &facts, &audience->log, error))
        return false;
    bool ok = run_in_store(&session, error);
    store_close(&session.store);
    return ok;
}
