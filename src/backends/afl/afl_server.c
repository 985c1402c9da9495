#include "backends/afl/afl_server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/afl/afl_map.h"
#include "base/file.h"
#include "base/memory.h"

enum {
    // Slots. The map must exist before the program can state its size; this is the most that the
    // old protocol can state, and costs nothing until it is touched.
    FIRST_MAP_SIZE = 8 << 20,
    // Milliseconds for the supervisor to report on a program that has hung up.
    ENDING_LIMIT_MS = 1000,
    ADDED_VARIABLES = 5,
};

static bool segment_open(struct afl_segment *segment, size_t size, struct error *error)
{
    int id = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
    void *bytes = id < 0 ? NULL : shmat(id, NULL, 0);
    int cause = errno;
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL); // Linux lets the program attach it all the same
    if (!bytes || (intptr_t)bytes == -1)
        return fail(error,
                    "cannot get %zu bytes of shared memory: %s; see the limits in `ipcs -l`, or "
                    "use --trace translate",
                    size, strerror(cause));
    *segment = (struct afl_segment){id, bytes, size};
    return true;
}

static void segment_close(struct afl_segment *segment)
{
    if (segment->bytes)
        shmdt(segment->bytes);
    *segment = (struct afl_segment){0};
}

// Both ends stay open, so stdin keeps working even if a run removes the file.
static bool open_stdin(struct afl_server *server, struct error *error)
{
    const char *path = server->setup->scratch->input_path;
    server->stdin_writer = open(path, O_WRONLY | O_CLOEXEC);
    server->stdin_reader = open(path, O_RDONLY | O_CLOEXEC);
    return (server->stdin_writer >= 0 && server->stdin_reader >= 0) ||
           fail(error, "cannot open %s: %s; check `ulimit -n`", path, strerror(errno));
}

bool afl_server_open(struct afl_server *server, const struct executor_setup *setup,
                     uint32_t start_limit_ms, struct error *error)
{
    *server = (struct afl_server){.setup = setup,
                                  .start_limit_ms = start_limit_ms,
                                  .stdin_writer = -1,
                                  .stdin_reader = -1,
                                  .wire.socket = -1};
    return segment_open(&server->map, FIRST_MAP_SIZE, error) &&
           segment_open(&server->input, sizeof(uint32_t) + USUAL_MAX_SIZE, error) &&
           (setup->input->route != INPUT_ON_STDIN || open_stdin(server, error));
}

void afl_server_close(struct afl_server *server)
{
    afl_server_stop(server);
    afl_hello_close(&server->hello);
    segment_close(&server->map);
    segment_close(&server->input);
    if (server->stdin_writer >= 0)
        close(server->stdin_writer);
    if (server->stdin_reader >= 0)
        close(server->stdin_reader);
}

// The scratch directory's environment with ours in front, where getenv looks first. The caller
// frees the array and its first `*added` items.
static char **make_environment(const struct afl_server *server, size_t *added)
{
    char *const *usual = server->setup->scratch->environment;
    size_t count = 0;
    while (usual[count])
        count++;
    char **all = allocate(ADDED_VARIABLES + count + 1, sizeof *all), **end = all;
    *end++ = format_string("__AFL_SHM_ID=%d", server->map.id);
    *end++ = format_string("__AFL_SHM_FUZZ_ID=%d", server->input.id);
    *end++ = format_string("AFL_MAP_SIZE=%zu", server->map.size);
    if (server->setup->program->afl.persistent)
        *end++ = format_string("__AFL_PERSISTENT=1");
    if (server->setup->program->afl.deferred)
        *end++ = format_string("__AFL_DEFER_FORKSRV=1");
    *added = (size_t)(end - all);
    memcpy(end, usual, count * sizeof *usual);
    return all;
}

// Given a file, the driver of a libFuzzer harness would run that, and not loop. The caller frees
// the array.
static char **make_arguments(const struct executor_setup *setup)
{
    const struct scratch *scratch = setup->scratch;
    size_t count = 0;
    while (scratch->arguments[count])
        count++;
    char **arguments = duplicate(scratch->arguments, (count + 1) * sizeof(char *));
    if (setup->input->adds_argument)
        memmove(arguments + 1, arguments + 2, (count - 1) * sizeof(char *));
    return arguments;
}

static bool launch(struct afl_server *server, struct error *error)
{
    const struct executor_setup *setup = server->setup;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot make a socket: %s; check `ulimit -n`", strerror(errno));
    server->wire.socket = ends[0];

    size_t added;
    struct scratch scratch = *setup->scratch;
    scratch.environment = make_environment(server, &added);
    scratch.arguments = make_arguments(setup);
    struct process_options options = {
        .path = setup->program->path,
        .scratch = &scratch,
        .stdio = {server->stdin_reader, setup->config->show_output ? STDOUT_FILENO : -1,
                  setup->config->show_output ? STDERR_FILENO : -1},
        .shared_fd = ends[1],
        .shared_pair = AFL_CONTROL_FD,
        .memory_limit_mb = setup->config->memory_limit_mb,
    };
    bool ok = process_open(&server->process, &options, error);
    close(ends[1]);
    while (added)
        free(scratch.environment[--added]);
    free(scratch.environment);
    free(scratch.arguments);
    return ok;
}

// Says what became of a program that sent no hello.
static bool explain_silence(struct afl_server *server, struct error *error)
{
    const struct executor_setup *setup = server->setup;
    int status;
    if (server->wire.fault == WIRE_STOPPED)
        return fail(error, "stopped before %s had started its fork server", setup->program->path);
    if (server->wire.fault == WIRE_SILENT ||
        !process_wait(&server->process, ENDING_LIMIT_MS, &status))
        return fail(error,
                    "%s started no fork server in %u ms; if it is just slow, raise "
                    "AFL_FORKSRV_INIT_TMOUT",
                    setup->program->path, server->start_limit_ms);
    if (process_flood(&server->process))
        return fail(error, "%s", flood_message(process_flood(&server->process)));

    const char *remedy = "AFL_DEBUG_CHILD=1 shows its messages";
    if (setup->config->memory_limit_mb)
        remedy = setup->program->afl.sanitized ? "a sanitizer needs -m none" : "try a higher -m";
    else if (setup->program->afl.deferred)
        remedy = "check that its arguments lead to __AFL_INIT (AFL_DEBUG_CHILD=1 shows its output)";
    return fail(error, "%s ended with %s %d before it started a fork server; %s",
                setup->program->path, WIFSIGNALED(status) ? "signal" : "status",
                WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), remedy);
}

static bool greet(struct afl_server *server, struct error *error)
{
    struct error cause;
    afl_hello_close(&server->hello);
    afl_wire_allow(&server->wire, server->start_limit_ms);
    if (!afl_wire_await(&server->wire))
        return explain_silence(server, error);
    if (!afl_hello_open(&server->hello, &server->wire, &cause))
        return fail(error, "%s %s", server->setup->program->path, cause.message);
    server->map_size = howmany(server->hello.map_size, AFL_MAP_STRIDE) * AFL_MAP_STRIDE;
    return true;
}

bool afl_server_start(struct afl_server *server, struct error *error)
{
    while (launch(server, error) && greet(server, error)) {
        if (server->map_size <= server->map.size) {
            memset(server->map.bytes, 0, server->map_size);
            return true;
        }
        afl_server_stop(server);
        segment_close(&server->map);
        if (!segment_open(&server->map, server->map_size, error))
            break;
    }
    afl_server_stop(server);
    return false;
}

void afl_server_stop(struct afl_server *server)
{
    process_close(&server->process);
    if (server->wire.socket >= 0)
        close(server->wire.socket);
    server->wire.socket = -1;
}

static bool fill_stdin(const struct afl_server *server, struct input input)
{
    return lseek(server->stdin_writer, 0, SEEK_SET) == 0 &&
           file_write_all(server->stdin_writer, input.data, input.size) &&
           ftruncate(server->stdin_writer, input.size) == 0 &&
           lseek(server->stdin_reader, 0, SEEK_SET) == 0;
}

bool afl_server_takes(const struct afl_server *server, struct input input)
{
    return !server->hello.shared_input || !is_large(input.size);
}

bool afl_server_feed(struct afl_server *server, struct input input, struct error *error)
{
    struct scratch *scratch = server->setup->scratch;
    if (!afl_server_takes(server, input))
        return fail(error, "%s has changed its way of taking input; start again",
                    server->setup->program->path);
    if (server->hello.shared_input) {
        memcpy(server->input.bytes, &input.size, sizeof input.size);
        if (input.size)
            memcpy(server->input.bytes + sizeof input.size, input.data, input.size);
        return true;
    }
    if (server->stdin_writer < 0)
        return server->setup->input->put(scratch, input, error);
    return fill_stdin(server, input) ||
           fail(error, "cannot write the input to %s: %s; check the space there",
                scratch->input_path, strerror(errno));
}
