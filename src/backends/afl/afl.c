// --trace afl: runs a program built with afl-cc through its own fork server, and reads its map.
//
// The map does not say where its edges are. Each slot becomes an edge from and to the slot's
// number, in the executable's module.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/afl/afl_map.h"
#include "backends/afl/afl_server.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/memory.h"
#include "exec/runs.h"
#include "exec/session_player.h"
#include "sandbox/process_tree.h"

enum {
    START_LIMIT_MS = 10 * 1000, // unless AFL_FORKSRV_INIT_TMOUT says otherwise
    ANSWER_LIMIT_MS = 5 * 1000, // a server that takes longer to fork or to reap is stuck
    SESSION_STEP_MS = 1,
    MSAN_STATUS = 86, // how sanitizers exit at a finding, under our options
    LSAN_STATUS = 23,
};

#define TOO_LARGE_MESSAGE                                                                          \
    "this afl-cc build takes its input from shared memory, where AFL++ allows 1 MiB; cut the "     \
    "inputs with -G 1048576, or use a build that reads a file or stdin"

struct afl {
    struct executor executor; // first, so that a pointer to it is one to the whole
    const struct executor_setup *setup;
    uint32_t module;
    struct afl_server server;
    afl_map_drain *drain;
    struct session_player player;

    pid_t child;
    bool child_waits; // a persistent one, which has stopped itself after its input
    bool child_was_killed;
    bool keeps_children;
    bool stdin_checked;
    uint32_t context_changes; // of the scratch directory, when the server was started

    uint32_t *ids; // by slot: the edge's id plus 1, or 0 before its first hit
    size_t id_capacity;
    struct edge_hit *hits; // of the whole batch
    size_t hit_count, hit_capacity;
};

// The server and its child.

static bool start_server(struct afl *self, struct error *error)
{
    self->child_waits = self->child_was_killed = false;
    self->server.wire.stop = self->executor.request.stop;
    self->context_changes = self->setup->scratch->context_changes;
    uint64_t began = clock_micros();
    bool ok = afl_server_start(&self->server, error);
    self->executor.start_us = clock_micros() - began;
    self->executor.map_size = self->server.hello.map_size;
    return ok;
}

// The pid is only the target's word, so it is checked.
static void kill_child(struct afl *self)
{
    if (process_tree_has(self->child))
        kill(self->child, SIGKILL);
    self->child_waits = false;
    self->child_was_killed = true;
}

// False if the server is gone, or else `*answer` is a pid or a complaint.
static bool request_child(struct afl *self, uint32_t *answer)
{
    struct afl_wire *wire = &self->server.wire;
    bool was_killed = self->child_was_killed;
    self->child_was_killed = false;
    wire->stop = self->executor.request.stop;
    afl_wire_allow(wire, ANSWER_LIMIT_MS);
    return afl_wire_send(wire, was_killed) && afl_wire_receive(wire, answer, sizeof *answer);
}

// A server that has died since the last run is replaced, at no cost to this one.
static bool begin_run(struct afl *self, struct input input, struct error *error)
{
    struct afl_server *server = &self->server;
    for (;;) {
        bool is_new = !server->process.supervisor;
        uint32_t answer;
        if ((is_new && !start_server(self, error)) || !afl_server_feed(server, input, error))
            return false;
        if (request_child(self, &answer)) {
            self->child = (pid_t)answer;
            const char *complaint = afl_complaint(answer);
            return !complaint || fail(error, "%s %s", self->setup->program->path, complaint);
        }
        afl_server_stop(server);
        if (is_new)
            return fail(error, "the fork server of %s makes no child; check `ulimit -u` and -m",
                        self->setup->program->path);
    }
}

// Gives the child's wait status. False if the server is gone or stuck, or we were told to stop.
static bool await_status(struct afl *self, int *status, bool *timed_out)
{
    struct afl_wire *wire = &self->server.wire;
    uint32_t grown_mb = 0;
    do {
        afl_wire_allow(wire, self->executor.request.timeout_ms);
        if (afl_wire_receive(wire, status, sizeof *status))
            return true;
        if (wire->fault != WIRE_SILENT)
            return false;
    } while (run_is_filling_memory(self->executor.request.timeout_ms, self->child, &grown_mb));
    *timed_out = true;
    kill_child(self);
    afl_wire_allow(wire, ANSWER_LIMIT_MS);
    return afl_wire_receive(wire, status, sizeof *status);
}

// Likewise, while it plays a session, whose end counts as an exit with 0.
static bool await_session(struct afl *self, int *status, bool *timed_out)
{
    struct afl_wire *wire = &self->server.wire;
    uint64_t began = clock_micros(), limit = self->executor.request.timeout_ms * 1000ULL;
    while (!*timed_out && !session_player_step(&self->player, &self->server.process)) {
        afl_wire_allow(wire, SESSION_STEP_MS);
        if (afl_wire_receive(wire, status, sizeof *status))
            return true;
        if (wire->fault != WIRE_SILENT)
            return false;
        *timed_out = limit && clock_micros() - began >= limit;
    }
    kill_child(self);
    afl_wire_allow(wire, ANSWER_LIMIT_MS);
    bool ok = afl_wire_receive(wire, status, sizeof *status);
    if (ok && !*timed_out)
        *status = status_of_session(*status);
    return ok;
}

// What a run showed.

static struct run run_of(const struct afl *self, int status, bool timed_out)
{
    // A persistent child stops where another would exit with 0.
    struct run run = run_of_status(WIFSTOPPED(status) ? 0 : status, timed_out);
    if (run.outcome == OUTCOME_EXIT && self->setup->program->afl.sanitized &&
        (run.code == MSAN_STATUS || run.code == LSAN_STATUS))
        run_blame_exit(&run, CRASH_SIGNAL);
    return run;
}

static uint32_t id_of_slot(struct afl *self, uint32_t slot)
{
    if (!self->ids[slot]) {
        struct location place = {self->module, slot};
        self->ids[slot] = edge_table_intern(self->setup->edges, (struct edge){place, place}) + 1;
    }
    return self->ids[slot] - 1;
}

static void take_edges(struct afl *self, struct run *run)
{
    uint32_t size = self->server.map_size;
    RESERVE(self->ids, self->id_capacity, size);
    RESERVE(self->hits, self->hit_capacity, self->hit_count + size);
    struct edge_hit *hits = self->hits + self->hit_count;
    run->edges.count = self->drain(self->server.map.bytes, size, hits);
    self->hit_count += run->edges.count;
    for (struct edge_hit *hit = hits; hit < hits + run->edges.count; hit++) {
        hit->id = id_of_slot(self, hit->id);
        run->branches += hit->count;
    }
}

// The offset is a hint and no proof, for a program may map its stdin or rewind it.
static void check_stdin(struct afl *self, struct input input)
{
    const struct afl_server *server = &self->server;
    if (self->stdin_checked || !input.size || server->stdin_reader < 0 ||
        server->hello.shared_input)
        return;
    self->stdin_checked = true;
    if (lseek(server->stdin_reader, 0, SEEK_CUR) == 0)
        log_note(self->setup->log,
                 "%s seems not to read its stdin; if it wants a file name, put @@ in its arguments",
                 self->setup->program->path);
}

static void lose_server(struct afl *self, struct run *run)
{
    if (!request_is_stopped(&self->executor.request)) {
        int status;
        struct process *process = &self->server.process;
        if (self->server.wire.fault == WIRE_CLOSED)
            process_wait(process, ANSWER_LIMIT_MS, &status);
        *run = run_of_flood(process, SERVER_DIED_MESSAGE);
        if (run->outcome == OUTCOME_CRASH)
            take_edges(self, run);
    }
    afl_server_stop(&self->server);
}

// The executor.

static bool run_one(struct afl *self, struct input input, struct run *run, struct error *error)
{
    if (!afl_server_takes(&self->server, input)) {
        run->why_lost = TOO_LARGE_MESSAGE;
        return true;
    }
    if (!session_player_start(&self->player, self->setup, input, &self->executor.request, error))
        return false;
    if (!begin_run(self, input, error)) {
        session_player_close(&self->player);
        return request_is_stopped(&self->executor.request);
    }

    int status;
    bool timed_out = false;
    self->child_waits = false;
    if ((self->player.driver ? await_session : await_status)(self, &status, &timed_out)) {
        *run = run_of(self, status, timed_out);
        take_edges(self, run);
        check_stdin(self, input);
        self->child_waits = WIFSTOPPED(status) && !timed_out;
    } else {
        lose_server(self, run);
    }
    run->dialogue = session_player_finish(&self->player);
    if (self->child_waits && !self->keeps_children)
        kill_child(self);
    // A child that goes on may count on its files.
    return self->child_waits || scratch_sweep(self->setup->scratch, error);
}

static bool run_batch(struct executor *executor, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error)
{
    struct afl *self = (struct afl *)executor;
    if (self->context_changes != self->setup->scratch->context_changes)
        afl_server_stop(&self->server);
    if (executor->request.fresh && self->child_waits)
        kill_child(self);
    self->hit_count = 0;
    for (size_t i = 0; i < count; i++) {
        runs[i] = (struct run){.outcome = OUTCOME_LOST, .read_input = true};
        if (!request_is_stopped(&executor->request) && !run_one(self, inputs[i], &runs[i], error))
            return false;
    }
    runs_point_at_hits(runs, count, self->hits);
    return true;
}

static void afl_close(struct executor *executor)
{
    struct afl *self = (struct afl *)executor;
    afl_server_close(&self->server);
    session_player_close(&self->player);
    free(self->ids);
    free(self->hits);
    free(self);
}

// Lets a persistent build take many inputs in one child. Until then, each has a new one.
static bool choose_reset(struct executor *executor, struct request request,
                         const struct input *inputs, size_t count, struct error *error)
{
    (void)request, (void)inputs, (void)count, (void)error;
    struct afl *self = (struct afl *)executor;
    self->keeps_children = true;
    executor->reset_name = self->setup->program->afl.persistent ? "persistent" : "fork";
    return true;
}

static void describe(const struct executor *executor)
{
    const struct afl *self = (const struct afl *)executor;
    const struct afl_hello *hello = &self->server.hello;
    const struct afl_build *build = &self->setup->program->afl;
    log_note(self->setup->log,
             "edges come from --trace afl: a map of %u slots, scanned %s AVX2; the fork server "
             "speaks the protocol %s AFL++ 4.20",
             hello->map_size, self->drain == afl_map_drain_avx2 ? "with" : "without",
             hello->new_protocol ? "of" : "from before");
    log_note(self->setup->log, "the target %s%s%s",
             build->persistent && self->keeps_children ? "takes many inputs in one process"
                                                       : "is forked for each input",
             build->deferred ? ", after its own start-up" : "",
             hello->shared_input ? ", and reads from shared memory" : "");
}

static uint8_t next_token(const struct executor *executor, uint32_t *offset, const uint8_t **bytes)
{
    return afl_hello_next_token(&((const struct afl *)executor)->server.hello, offset, bytes);
}

static struct executor *afl_open(const struct executor_setup *setup, struct error *error)
{
    long start_limit_ms = START_LIMIT_MS;
    const struct module *executable =
        module_list_add(setup->modules, setup->program->path, MODULE_EXECUTABLE, error);
    if (!executable ||
        !environment_number("AFL_FORKSRV_INIT_TMOUT", 1, INT32_MAX, &start_limit_ms, error))
        return NULL;

    struct afl *self = allocate(1, sizeof *self);
    *self = (struct afl){
        .executor = {run_batch, afl_close, choose_reset, describe, next_token,
                     .request.stop = setup->config->stop, .reset_name = "fork"},
        .setup = setup,
        .module = executable->index,
        .drain = afl_map_best_drain(),
    };
    if (!afl_server_open(&self->server, setup, (uint32_t)start_limit_ms, error) ||
        !start_server(self, error)) {
        afl_close(&self->executor);
        return NULL;
    }
    // Such a build gets its input in another way when there is no fork server.
    self->executor.assumes_reading =
        !self->server.hello.shared_input && !setup->program->afl.persistent;
    return &self->executor;
}

static bool check(const struct target_config *config, const struct program *program,
                  struct error *cause)
{
    return program->afl.instrumented || config->trusts_afl_build ||
           fail(cause, "%s was not built with afl-cc", program->path);
}

static const char *suits(const struct target_config *config, const struct program *program)
{
    // `run` wants the exit status and the buffered output, and a persistent child gives neither.
    if (!program->afl.instrumented || (config->input_alias && program->afl.persistent))
        return NULL;
    // Restoring beats a persistent child, unless a sanitizer's shadow memory rules it out.
    if (program->fuzz_target.test_one_input && !program->afl.sanitized)
        return NULL;
    return "the target was built with afl-cc; --trace translate gives edges with addresses, and "
           "may be faster";
}

const struct back_end afl_back_end = {
    .name = "afl",
    .check = check,
    .remedy = "leave the option out to trace it as it is, or build it with CC=afl-clang-fast",
    .suits = suits,
    .open = afl_open,
};
