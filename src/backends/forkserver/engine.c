#include "backends/forkserver/engine.h"

#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sandbox/process_tree.h"
#include "translate/links.h"

enum {
    // How long a program may take to reach its entry point: linking, constructors, preloading.
    LOAD_LIMIT_MICROS = 60 * 1000 * 1000,
    LOAD_SILENCE_MICROS = 3 * 1000 * 1000, // after which the user is told of the wait
    LOAD_TICK_MICROS = 20 * 1000,
    // A wait this short that ends in a request for translation was mostly the hand-over. It counts
    // for a fraction of its length, so that endless retranslation still times out.
    HANDOVER_MICROS = 100,
    HANDOVER_DISCOUNT = 8,
    // After one, the cache is empty. What fills it again before any run has ended will never fit.
    MAX_OVERFLOWS = 2,
    // Of the loader's complaint, so that a message has room for its remedy.
    MAX_QUOTED_BYTES = 600,
};

static void open_translator(struct engine *engine)
{
    struct instrumenter *instrumenters[CLIENT_COUNT];
    size_t count = 0;
    for (size_t id = 0; id < CLIENT_COUNT; id++)
        if (engine->clients.by_id[id])
            instrumenters[count++] = &engine->clients.by_id[id]->instrumenter;
    translator_open(&engine->translator, engine->channel.shared, &engine->libraries.space,
                    instrumenters, count);
}

bool engine_open(struct engine *engine, struct executor *executor,
                 const struct executor_setup *setup, unsigned clients, struct error *error)
{
    bool is_second_copy = clients & (clients - 1); // whose libraries are no news
    *engine = (struct engine){
        .libraries = {.modules = setup->modules,
                      .scratch = setup->scratch,
                      .harness = setup->harness,
                      .load_once = setup->config->favours_speed,
                      .native = !clients,
                      .log = is_second_copy ? NULL : setup->log},
        .request = &executor->request,
        .log = setup->log,
        .stop = setup->config->stop,
    };
    if (clients && (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("avx")))
        return fail(error, "the translator needs a CPU with SSE 4.2 and AVX; in a virtual machine, "
                           "choose the host's CPU model");
    if (!channel_open(&engine->channel, setup, clients, error))
        return false;
    clients_open(&engine->clients, clients,
                 (struct client_setup){setup, executor, engine->channel.shared,
                                       .space = &engine->libraries.space});
    for (size_t id = 0; id < CLIENT_COUNT; id++)
        if (engine->clients.by_id[id])
            engine->channel.own_bytes += engine->clients.by_id[id]->address_space;

    open_translator(engine);
    return true;
}

void engine_close(struct engine *engine)
{
    channel_close(&engine->channel);
    translator_close(&engine->translator);
    clients_close(&engine->clients);
    libraries_close(&engine->libraries);
}

static enum event answer(struct engine *engine, uint64_t value)
{
    channel_answer_worker(&engine->channel, value);
    return EVENT_PROGRESS;
}

static enum event stale(struct engine *engine)
{
    engine->cache_stale = true;
    return EVENT_CACHE_STALE;
}

static enum event overflow(struct engine *engine)
{
    enum event event = stale(engine);
    if (++engine->overflows < MAX_OVERFLOWS)
        return event;
    error_set(&engine->trouble, "one run of the target needs more translated code than the cache "
                                "holds; such a run needs --trace pt");
    return EVENT_TROUBLE;
}

static enum event translate(struct engine *engine, const struct call *call)
{
    if (!translator_has_room(&engine->translator))
        return overflow(engine);
    struct code_sample sample = {(const uint8_t *)call->text, call->arguments[2]};
    uint64_t host;
    engine->translator.target_has_threads = call->arguments[3];
    if (!translator_answer(&engine->translator, call->arguments[0], call->arguments[1],
                           sample.size <= CODE_SAMPLE_BYTES ? &sample : NULL, &host,
                           &engine->trouble))
        return EVENT_TROUBLE;
    if (translator_is_mostly_outside_modules(&engine->translator))
        libraries_warn_untraced(&engine->libraries, "most of the code that the target runs");
    return answer(engine, host);
}

static enum event reach_entry_point(struct engine *engine, const struct call *call)
{
    // The snapshot comes first if a library's constructor needs it. It is then too late to preload.
    if (engine->phase != PHASE_RUNNING) {
        uint64_t dlopen_address = libraries_next_preload(&engine->libraries, call->arguments[0],
                                                         engine->channel.shared->setup.preload);
        engine->phase = dlopen_address ? PHASE_PRELOADING : PHASE_STARTING;
        if (engine->libraries.load_once && call->arguments[0] == 0)
            engine->translator.at_exit = libraries_function(&engine->libraries, "__cxa_atexit");
        if (dlopen_address)
            return answer(engine, dlopen_address);
    }
    CALL_CLIENTS(&engine->clients, discard);
    answer(engine, 0);
    return EVENT_ENTERED;
}

static enum event follow_exec(struct engine *engine, const struct call *call)
{
    bool follows = libraries_can_execute(&engine->libraries, call->text);
    if (follows && engine->phase != PHASE_RUNNING) {
        engine->phase = PHASE_LOADING;
        engine->libraries.execs++;
    }
    if (!follows && !engine->ran_untranslated)
        log_note(engine->log,
                 "the target executes %s, which cannot be translated beside it; "
                 "that program runs natively, and gives no edges",
                 call->text);
    engine->ran_untranslated |= !follows;
    return answer(engine, follows);
}

static enum event set_hook(struct engine *engine, uint64_t address)
{
    struct space *space = &engine->libraries.space;
    bool is_late = space->hook != address && links_find(&engine->translator, address);
    space->hook = address;
    return is_late ? stale(engine) : answer(engine, 0);
}

static enum event serve_client(struct engine *engine, uint64_t id)
{
    struct client *client = id < CLIENT_COUNT ? engine->clients.by_id[id] : NULL;
    if (client && client->serve)
        client->serve(client);
    return answer(engine, 0);
}

static enum event show_worker(struct engine *engine, const struct call *call)
{
    struct observer *observer = engine->request->observer;
    struct held_threads held = engine->channel.shared->results.held;
    bool is_driven = strcmp(call->text, DRIVER_PATH) == 0;
    if (observer && held.count && held.count <= COUNT_OF(held.threads))
        observer->look(
            observer,
            &(struct held_process){call->arguments[0] == HOLD_DEADLOCK ? HOLD_DEADLOCK : HOLD_CRASH,
                                   (pid_t)call->arguments[1],
                                   is_driven ? engine->channel.target->program->path : call->text,
                                   .is_translated = true, held.threads, held.count, held.signal,
                                   held.code, held.address});
    return answer(engine, 0);
}

static enum event serve_worker(struct engine *engine, const struct call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->kind) {
    case CALL_TRANSLATE:
        return translate(engine, call);
    case CALL_PLACE:
        return answer(engine, libraries_place(&engine->libraries, call, engine->phase));
    case CALL_MAPPED:
        return answer(engine, libraries_mapped(&engine->libraries, call, engine->phase));
    case CALL_UNPROTECTED:
        return space_unprotect(&engine->libraries.space, arguments[0], arguments[1])
                   ? stale(engine)
                   : answer(engine, 0);
    case CALL_EXEC:
        return follow_exec(engine, call);
    case CALL_ENTRY_POINT:
        return reach_entry_point(engine, call);
    case CALL_HOOK:
        return set_hook(engine, arguments[0]);
    case CALL_CLIENT:
        return serve_client(engine, arguments[0]);
    case CALL_HOLD:
        return show_worker(engine, call);
    case CALL_ADD_TICKS:
        if (!translator_has_room(&engine->translator))
            return overflow(engine);
        translator_add_ticks(&engine->translator);
        return answer(engine, 0);
    case CALL_WRITE_INPUT:
        return EVENT_WANTS_INPUT;
    case CALL_REAL_SOCKET:
        return EVENT_WANTS_SOCKET;
    case CALL_IDLE:
        return EVENT_IDLE;
    case CALL_GIVE_UP:
        error_set(&engine->trouble, "the runtime in the target cannot %.200s%s%s", call->text,
                  arguments[0] ? ": " : "", arguments[0] ? strerror((int)arguments[0]) : "");
        return EVENT_TROUBLE;
    case CALL_GIVE_UP_SAYING:
        error_set(&engine->trouble, "%s", call->text);
        return EVENT_TROUBLE;
    default:
        error_set(&engine->trouble, OVERWRITTEN_MESSAGE);
        return EVENT_TROUBLE;
    }
}

// One that waits for us or for the supervisor only seems to be at rest.
bool engine_is_busy(const struct engine *engine, pid_t server)
{
    return process_tree_is_busy(server) || process_is_running(engine->channel.process.supervisor) ||
           engine->channel.shared->calls.asked;
}

static enum event follow_orphans(struct engine *engine, pid_t server)
{
    engine->has_busy_orphans = engine->keeps_orphans || engine_is_busy(engine, server);
    channel_answer_server(&engine->channel, engine->has_busy_orphans && !engine->is_ending_worker);
    return EVENT_PROGRESS;
}

enum event engine_step(struct engine *engine, uint32_t micros)
{
    struct call call;
    uint64_t start = clock_micros();
    bool called = channel_receive(&engine->channel, micros, &call);
    uint64_t elapsed = clock_micros() - start;
    if (called && call.kind == CALL_TRANSLATE && elapsed < HANDOVER_MICROS)
        elapsed = elapsed / HANDOVER_DISCOUNT + 1;
    // Any more than we asked for is time in which we were stopped, or the machine was.
    engine->waited += elapsed < micros ? elapsed : micros;

    if (!called)
        return process_wait(&engine->channel.process, 0, &engine->status) ? EVENT_SERVER_ENDED
                                                                          : EVENT_QUIET;
    if (!call.from_server)
        return serve_worker(engine, &call);
    if (call.kind == CALL_ORPHANS)
        return follow_orphans(engine, (pid_t)call.arguments[0]);
    engine->status = (int)call.arguments[0];
    return call.kind == CALL_READY ? EVENT_READY : EVENT_WORKER_ENDED;
}

bool engine_explain(const struct engine *engine, enum event event, struct error *error)
{
    const struct results *results = &engine->channel.shared->results;
    const char *program = engine->channel.target->program->path;
    const char *limited = engine->channel.target->config->memory_limit_mb ? "raise -m, or " : "";
    size_t size = results->complaint_size;
    size = strnlen(results->complaint, size < MAX_QUOTED_BYTES ? size : MAX_QUOTED_BYTES);
    while (size && results->complaint[size - 1] == '\n')
        size--;

    if (event == EVENT_TROUBLE)
        return fail(error, "%s", engine->trouble.message);
    if (event == EVENT_SERVER_ENDED && WIFSIGNALED(engine->status) && engine->libraries.harness)
        return fail(error,
                    "%s was killed before any call took the input: %s; %scheck the arguments of "
                    "the calls that come first, and the target's own",
                    program, strsignal(WTERMSIG(engine->status)), limited);
    if (event != EVENT_SERVER_ENDED && engine->libraries.harness)
        return fail(error,
                    "%s does not get as far as the call that takes the input; check that neither "
                    "it nor an earlier call waits for something",
                    program);
    if (event != EVENT_SERVER_ENDED)
        return fail(error,
                    "%s does not get as far as its entry point; check that it runs by itself",
                    program);
    const char *flood = flood_message(process_flood(&engine->channel.process));
    if (flood)
        return fail(error, "%s", flood);
    if (WIFSIGNALED(engine->status))
        return fail(error, "%s was killed while starting: %s; %scheck that it runs by itself",
                    program, strsignal(WTERMSIG(engine->status)), limited);
    if (!size && WEXITSTATUS(engine->status) == RUNTIME_CANNOT_MAP)
        return fail(error,
                    "the runtime in the target cannot map its memory; %scheck `ulimit -v`, and "
                    "that `ulimit -n` is 1024 or more",
                    limited);
    if (!size)
        return fail(error,
                    "%s exited with status %d while starting; %scheck that it runs by itself",
                    program, WEXITSTATUS(engine->status), limited);
    return fail(error,
                "%s cannot start: %.*s; %sinstall the library that it needs, name its folder in "
                "LD_LIBRARY_PATH, or name the root of the program's image with --sysroot",
                program, (int)size, results->complaint, limited);
}

static bool launch(struct engine *engine, struct error *error)
{
    struct shared *shared = engine->channel.shared;
    channel_stop(&engine->channel);
    CALL_CLIENTS(&engine->clients, start, engine->cache_stale);
    if (engine->cache_stale) {
        translator_close(&engine->translator);
        open_translator(engine);
    }

    engine->cache_stale = false;
    engine->phase = PHASE_LOADING;
    engine->libraries.execs = 0;
    engine->waited = 0;
    shared->results.complaint_size = shared->results.missing_size = 0;
    return channel_start(&engine->channel, error);
}

static void tell_of_wait(const struct engine *engine)
{
    const char *goal = engine->libraries.harness           ? "reach the call that takes the input"
                       : engine->phase == PHASE_PRELOADING ? "load its late libraries"
                                                           : "reach its entry point";
    log_note(engine->log, "waiting up to %d s for %s to %s", LOAD_LIMIT_MICROS / (1000 * 1000),
             engine->channel.target->program->path, goal);
}

static bool load(struct engine *engine, struct error *error)
{
    if (!launch(engine, error))
        return false;
    for (bool has_told = false; !engine->stop || !*engine->stop;) {
        enum event event = engine_step(engine, LOAD_TICK_MICROS);
        bool going = event == EVENT_QUIET || event == EVENT_PROGRESS;
        if (going && !has_told && engine->waited >= LOAD_SILENCE_MICROS) {
            tell_of_wait(engine);
            has_told = true;
        }
        if (going && engine->waited < LOAD_LIMIT_MICROS)
            continue;
        if (event == EVENT_ENTERED)
            return true;

        if (event != EVENT_CACHE_STALE && engine->phase == PHASE_PRELOADING) {
            log_note(engine->log, "the target's late libraries cannot be loaded ahead of time, so "
                                  "each run loads its own");
            engine->libraries.load_once = false;
        } else if (event == EVENT_READY) {
            engine->libraries.load_once = false;
            return true;
        } else if (event != EVENT_CACHE_STALE) {
            return engine_explain(engine, event, error);
        }
        if (!launch(engine, error))
            return false;
    }
    return true;
}

bool engine_start(struct engine *engine, struct error *error)
{
    uint64_t began = clock_micros();
    bool ok = load(engine, error);
    engine->load_us = clock_micros() - began;
    return ok;
}
