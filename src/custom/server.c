#include "custom/server.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/memory.h"

enum {
    SOCKET = STDERR_FILENO + 1,
    AFL_STATE_BYTES = 4 << 20, // zeros, in place of afl_state_t, which is smaller
};

// In the order of enum hook.
struct hooks {
    void *(*init)(void *afl, unsigned seed);
    void (*deinit)(void *data);
    size_t (*fuzz)(void *data, uint8_t *in, size_t size, uint8_t **out, uint8_t *other,
                   size_t other_size, size_t max_size);
    unsigned (*fuzz_count)(void *data, const uint8_t *in, size_t size);
    void (*splice_optout)(void *data);
    size_t (*havoc_mutation)(void *data, uint8_t *in, size_t size, uint8_t **out, size_t max_size);
    uint8_t (*havoc_mutation_probability)(void *data);
    size_t (*post_process)(void *data, uint8_t *in, size_t size, uint8_t **out);
    int (*init_trim)(void *data, uint8_t *in, size_t size);
    size_t (*trim)(void *data, uint8_t **out);
    int (*post_trim)(void *data, uint8_t success);
    uint8_t (*queue_get)(void *data, const char *path);
    uint8_t (*queue_new_entry)(void *data, const char *path, const char *parent_path);
};

_Static_assert(sizeof(struct hooks) == HOOK_COUNT * sizeof(void *), "one pointer for each hook");

struct server {
    struct server_config config;
    struct custom_exchange *exchange;
    struct hooks hooks;
    void *data;                    // the mutator's own
    uint8_t *copy, *other, *whole; // of inputs, which a mutator may change in place
    char **paths;                  // by the id in the file's name
    size_t path_capacity;
};

// The fuzzer alone answers the terminal's signals, and owns the screen.
static void detach(int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    for (int number = 1; number < SIGSYS; number++)
        signal(number, number == SIGTTOU ? SIG_IGN : SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(socket, SOCKET);
    closefrom(SOCKET + 1);
    fcntl(SOCKET, F_SETFD, FD_CLOEXEC);
    int null = open("/dev/null", O_RDWR);
    int last = environment_flag("AFL_DEBUG_CHILD") ? STDIN_FILENO : STDERR_FILENO;
    for (int fd = STDIN_FILENO; null >= 0 && fd <= last; fd++)
        dup2(null, fd);
}

static bool load(struct server *server, struct error *error)
{
    void *library = dlopen(server->config.library, RTLD_NOW);
    if (!library)
        return fail(error, "%s; give AFL_CUSTOM_MUTATOR_LIBRARY the path of a shared library",
                    dlerror());
    void *addresses[HOOK_COUNT];
    for (enum hook hook = 0; hook < HOOK_COUNT; hook++) {
        addresses[hook] = dlsym(library, hook_names[hook]);
        server->exchange->has[hook] = addresses[hook];
    }
    memcpy(&server->hooks, addresses, sizeof addresses);
    if (!server->hooks.init)
        return fail(error, "it has no afl_custom_init; export one, as extern \"C\" in C++");
    if (dlsym(library, "afl_custom_fuzz_send"))
        return fail(error, "afl_custom_fuzz_send is not supported; build it without that function");
    server->data = server->hooks.init(allocate(AFL_STATE_BYTES, 1), server->config.seed);
    return true;
}

static void list_queue(struct server *server)
{
    DIR *folder = server->config.queue_folder ? opendir(server->config.queue_folder) : NULL;
    if (!folder)
        return;
    for (const struct dirent *file; (file = readdir(folder));) {
        if (strncmp(file->d_name, "id:", 3) != 0)
            continue;
        size_t id = (uint32_t)strtoul(file->d_name + 3, NULL, 10);
        RESERVE(server->paths, server->path_capacity, id + 1);
        if (!server->paths[id])
            server->paths[id] = format_string("%s/%s", server->config.queue_folder, file->d_name);
    }
    closedir(folder);
}

static const char *path_of(struct server *server, uint32_t id)
{
    if (id != UINT32_MAX && (id >= server->path_capacity || !server->paths[id]))
        list_queue(server);
    return id < server->path_capacity ? server->paths[id] : NULL;
}

static size_t take(const struct server *server, uint32_t index, uint8_t *buffer)
{
    struct input input = parcel_get(&server->exchange->in, index);
    memcpy(buffer, input.data, input.size);
    return input.size;
}

static void give(struct server *server, const uint8_t *data, size_t size, size_t max_size)
{
    parcel_add(&server->exchange->out,
               (struct input){data, data ? (uint32_t)MIN(size, max_size) : 0});
}

static void mutate(struct server *server)
{
    const struct custom_exchange *exchange = server->exchange;
    const struct hooks *hooks = &server->hooks;
    while (exchange->out.count < exchange->wanted && parcel_has_room(&exchange->out)) {
        uint8_t *out = NULL;
        size_t size = take(server, 0, server->copy), other_size = take(server, 1, server->other);
        if (exchange->hook == HOOK_HAVOC)
            size =
                hooks->havoc_mutation(server->data, server->copy, size, &out, exchange->max_size);
        else
            size = hooks->fuzz(server->data, server->copy, size, &out,
                               other_size ? server->other : NULL, other_size, exchange->max_size);
        give(server, out, size, exchange->max_size);
    }
}

static void post_process(struct server *server)
{
    const struct custom_exchange *exchange = server->exchange;
    for (uint32_t i = 0; i < exchange->in.count && parcel_has_room(&exchange->out); i++) {
        uint8_t *out = NULL;
        size_t size = take(server, i, server->copy);
        size = server->hooks.post_process(server->data, server->copy, size, &out);
        give(server, out, size, INPUT_MAX_SIZE);
    }
}

static void trim(struct server *server)
{
    uint8_t *out = NULL;
    size_t size = server->hooks.trim(server->data, &out);
    give(server, out, size, INPUT_MAX_SIZE);
}

static int64_t show_entry(struct server *server)
{
    const struct custom_exchange *exchange = server->exchange;
    const char *path = path_of(server, exchange->entry);
    if (!path)
        return true;
    if (exchange->hook == HOOK_QUEUE_GET)
        return server->hooks.queue_get(server->data, path);
    return server->hooks.queue_new_entry(server->data, path, path_of(server, exchange->parent));
}

static int64_t answer(struct server *server)
{
    const struct hooks *hooks = &server->hooks;
    switch (server->exchange->hook) {
    case HOOK_FUZZ_COUNT:
        return hooks->fuzz_count(server->data, server->copy, take(server, 0, server->copy));
    case HOOK_HAVOC_PROBABILITY:
        return hooks->havoc_mutation_probability(server->data);
    case HOOK_INIT_TRIM:
        return hooks->init_trim(server->data, server->whole, take(server, 0, server->whole));
    case HOOK_POST_TRIM:
        return hooks->post_trim(server->data, server->exchange->success);
    case HOOK_QUEUE_GET:
    case HOOK_QUEUE_NEW_ENTRY:
        return show_entry(server);
    case HOOK_FUZZ:
    case HOOK_HAVOC:
        mutate(server);
        return 0;
    case HOOK_POST_PROCESS:
        post_process(server);
        return 0;
    case HOOK_TRIM:
        trim(server);
        return 0;
    case HOOK_DEINIT:
        hooks->deinit(server->data);
        return 0;
    default:
        return 0;
    }
}

void server_run(struct server_config config, struct custom_exchange *exchange, int socket)
{
    detach(socket);
    struct server server = {config, exchange, .copy = allocate(INPUT_MAX_SIZE, 1),
                            .other = allocate(INPUT_MAX_SIZE, 1),
                            .whole = allocate(INPUT_MAX_SIZE, 1)};
    bool is_loaded = load(&server, &exchange->refusal);
    for (char byte = 0; TEMP_FAILURE_RETRY(write(SOCKET, &byte, 1)) == 1 && is_loaded &&
                        TEMP_FAILURE_RETRY(read(SOCKET, &byte, 1)) == 1;)
        exchange->result = answer(&server);
    _exit(0);
}
