#include "target/socket_search.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "backends/dbt/translated.h"
#include "base/draft.h"
#include "base/memory.h"
#include "base/stop.h"
#include "exec/input/mode.h"
#include "sandbox/namespaces.h"

enum {
    SEARCH_TIMEOUT_MS = 2000,
    SILENT_SECONDS = 3, // after which the user is told of the search; more than that time-out
    LIST_BYTES = 600,   // of a message
};

static bool run_on_nothing(struct executor *executor, struct request request)
{
    struct error ignored;
    return executor_run(executor, request, &(struct input){0}, 1, &(struct run){0}, &ignored);
}

// The executor goes on from where it was stopped, for as long as the time-out allows a start.
static void await_slow_start(struct executor *executor, const struct executor_setup *setup,
                             uint32_t timeout_ms)
{
    const char *program = setup->config->command[0];
    struct request request = {MAX(timeout_ms, SEARCH_TIMEOUT_MS), .stop = setup->config->stop};
    log_note(setup->log, "waiting to see whether %s reads stdin or waits on a socket", program);
    if (!run_on_nothing(executor, request) && !translated_search(executor)->count)
        log_note(setup->log,
                 "%s has done neither, so it is started again with its input on stdin; for a "
                 "server that is slow to start, raise -t",
                 program);
}

// What goes wrong here goes wrong again when the target is started in earnest, and is told then.
static struct socket_search run_once(const struct executor_setup *usual, uint32_t timeout_ms)
{
    struct deadline deadline;
    deadline_open(&deadline, SILENT_SECONDS);
    struct target_config config = *usual->config;
    config.show_output = config.favours_speed = false;
    config.stop = deadline.flag;
    struct module_list modules = {.filter = config.modules};
    struct edge_table edges = {0};
    struct executor_setup setup = *usual;
    setup.config = &config;
    setup.input = &socket_mode;
    setup.modules = &modules;
    setup.edges = &edges;
    setup.log = &silent_log;

    struct error ignored;
    struct socket_search search = {0};
    struct executor *executor = translated_open(&setup, CLIENT_BIT(CLIENT_EDGES), &ignored);
    bool works = executor &&
                 run_on_nothing(executor, (struct request){SEARCH_TIMEOUT_MS, .stop = config.stop});
    if (deadline_close(&deadline) && works)
        await_slow_start(executor, usual, timeout_ms);
    if (executor) {
        search = *translated_search(executor);
        search.count = MIN(search.count, (uint32_t)COUNT_OF(search.sockets));
        executor->close(executor);
    }
    scratch_sweep(setup.scratch, &ignored);
    module_list_close(&modules);
    edge_table_close(&edges);
    return search;
}

// In the form that --port takes.
static void print_port(FILE *out, const struct endpoint *endpoint)
{
    const char *path = endpoint->address.local.sun_path;
    int room =
        (int)MIN(endpoint->address_size, sizeof endpoint->address.local) - (int)sizeof(sa_family_t);
    if (endpoint->address.any.sa_family != AF_UNIX)
        fprintf(out, "%s:%u", endpoint->type == SOCK_DGRAM ? "udp" : "tcp",
                endpoint_port(endpoint));
    else if (room > 0)
        fprintf(out, *path ? "%.*s" : "@%.*s", room - !*path, path + !*path);
}

// The caller frees it.
static char *port_of(const struct endpoint *endpoint)
{
    struct draft text;
    print_port(draft_open(&text), endpoint);
    return draft_finish(&text);
}

static bool has_port(const struct endpoint *endpoint, const char *wanted)
{
    char *port = port_of(endpoint);
    bool is_same =
        endpoint->address.any.sa_family == AF_UNIX
            ? strcmp(port, wanted) == 0
            : strcasecmp(port, wanted) == 0 || strcmp(strchr(port, ':') + 1, wanted) == 0;
    free(port);
    return is_same;
}

// 0 for one that is not to be taken. Of equals, the first is taken.
static int merit(const struct socket_search *search, const struct found_socket *found,
                 const char *wanted)
{
    const struct endpoint *endpoint = &found->endpoint;
    int family = endpoint->address.any.sa_family;
    bool is_server = endpoint->role == ENDPOINT_SERVER;
    if (wanted ? !has_port(endpoint, wanted) : is_server ? !found->is_awaited : search->read_stdin)
        return 0;
    if (is_server)
        return 8 * found->is_awaited + 1 + 2 * (family != AF_UNIX) + (family == AF_INET);
    // A client may ask a name server first.
    return 5 + (family != AF_UNIX) + (family != AF_UNIX && endpoint->type == SOCK_STREAM);
}

static const struct found_socket *choose(const struct socket_search *search, const char *wanted)
{
    const struct found_socket *best = NULL;
    int most = 0;
    for (const struct found_socket *at = search->sockets; at < search->sockets + search->count;
         at++)
        if (merit(search, at, wanted) > most) {
            best = at;
            most = merit(search, at, wanted);
        }
    return best;
}

// Each once, and none that is called `except`. The caller frees it.
static char *list_ports(const struct socket_search *search, const char *except)
{
    struct draft text;
    FILE *out = draft_open(&text);
    for (uint32_t i = 0; i < search->count; i++) {
        char *port = port_of(&search->sockets[i].endpoint);
        bool is_listed = strcmp(port, except) == 0;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            is_listed |= has_port(&search->sockets[earlier].endpoint, port);
        if (!is_listed)
            fprintf(out, "%s%s", ftell(out) ? ", " : "", port);
        free(port);
    }
    return draft_finish(&text);
}

static void tell_choice(const struct executor_setup *setup, const struct socket_search *search)
{
    char *port = port_of(&setup->endpoint), *others = list_ports(search, port);
    log_note(setup->log, "the target is a %s %s%s, so each input is a session there%s%.*s",
             setup->endpoint.role == ENDPOINT_SERVER ? "server on" : "client of",
             endpoint_port(&setup->endpoint) ? "" : "the Unix socket ", port,
             *others ? "; --port can choose " : "", LIST_BYTES, others);
    free(port);
    free(others);
}

static void tell_of_failed_server(const struct log *log, const struct socket_search *search)
{
    if (!search->count || search->read_stdin || search->sockets[0].endpoint.role != ENDPOINT_SERVER)
        return;
    char *ports = list_ports(search, "");
    log_note(log,
             "the target opens %.*s, but never waits there; it can write only in its working "
             "directory, so put any pid or log file there, or turn that off",
             LIST_BYTES, ports);
    free(ports);
}

static bool refuse_port(const struct socket_search *search, const char *wanted, struct error *error)
{
    char *ports = list_ports(search, "");
    if (*ports)
        error_set(error, "the target has no socket for --port %s; choose among %.*s", wanted,
                  LIST_BYTES, ports);
    else
        error_set(error,
                  "the target opens no socket, so --port %s has none to choose; see what it says "
                  "with `truzz-pt run` and no --port",
                  wanted);
    free(ports);
    return false;
}

bool socket_search(struct executor_setup *setup, uint32_t timeout_ms, struct error *error)
{
    const char *wanted = setup->config->port;
    if (setup->input != &stdin_mode)
        return !wanted || fail(error, "--port passes the input over a socket; leave out @@, -f, "
                                      "--input and --function");
    setup->leaves_waiting_parent = true;
    struct socket_search search = run_once(setup, timeout_ms);
    const struct found_socket *found = choose(&search, wanted);
    // The child may have been a helper, and the parent the one with the socket.
    if (search.left_waiting_parent && !(found && found->is_awaited)) {
        setup->leaves_waiting_parent = false;
        struct socket_search parents = run_once(setup, timeout_ms);
        setup->leaves_waiting_parent = !choose(&parents, wanted);
        search = setup->leaves_waiting_parent ? search : parents;
        found = choose(&search, wanted);
    }
    if (!found && !wanted)
        tell_of_failed_server(setup->log, &search);
    if (!found)
        return !wanted || refuse_port(&search, wanted, error);
    setup->input = &socket_mode;
    setup->endpoint = found->endpoint;
    tell_choice(setup, &search);
    return spaces_add_network(&setup->scratch->sandbox, error);
}
