#include "server.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool job_has_said(const struct job *job, const char *words)
{
    struct contents said = read_contents(job->err_path);
    bool found = strstr(said.bytes, words);
    free(said.bytes);
    return found;
}

void server_start(struct server *server, const char *config)
{
    static const char listening[] = "client connections on 127.0.0.1:";
    const char *program = access("/usr/sbin/nats-server", X_OK) == 0 ? "/usr/sbin/nats-server"
                                                                     : "/usr/bin/nats-server";
    require_program(program);
    write_text("server.conf", config);
    char port[16];
    snprintf(port, sizeof port, "%d", server->port ? (int)server->port : -1);
    server->job = job_start(
        &(struct command){.words = {program, "-c", "server.conf", "-a", "127.0.0.1", "-p", port}});
    AWAIT(job_has_said(&server->job, "Server is ready") ||
          job_has_said(&server->job, "nats-server:"));

    struct contents said = read_contents(server->job.err_path);
    const char *line = strstr(said.bytes, listening);
    cr_assert(line, "%s", said.bytes);
    server->port = (unsigned)strtoul(line + strlen(listening), NULL, 10);
    snprintf(server->url, sizeof server->url, "nats://127.0.0.1:%u", server->port);
    free(said.bytes);
}

void job_kill(const struct job *job)
{
    kill(job->pid, SIGKILL);
    struct result result = job_finish(job);
    result_close(&result);
}
