// A small TCP server with a planted bug, which docs/guides/network.md finds. It listens on port
// 7000 of the loopback, and takes the lines LOGIN NAME, PUT TEXT, ADD TEXT, GET and QUIT.
//
//     cc -O1 -g note_server.c -o note_server
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    PORT = 7000,
    LINE_BYTES = 256,
    NOTE_BYTES = 64,
};

struct client {
    bool is_logged_in;
    char *note; // NULL before the first PUT
};

// What follows the command in the line, or NULL if the line has another.
static const char *after(const char *line, const char *command)
{
    return strncmp(line, command, strlen(command)) == 0 ? line + strlen(command) : NULL;
}

static const char *put(struct client *client, const char *text)
{
    if (!client->note && !(client->note = malloc(NOTE_BYTES)))
        return "NO memory";
    snprintf(client->note, NOTE_BYTES, "%s", text);
    return "OK";
}

// The bug: there may be no note yet.
static const char *add(struct client *client, const char *text)
{
    size_t length = strlen(client->note); // NOLINT(clang-analyzer-core.NonNullParamChecker)
    snprintf(client->note + length, NOTE_BYTES - length, "%s", text);
    return "OK";
}

static const char *answer(struct client *client, const char *line)
{
    if (after(line, "LOGIN ")) {
        client->is_logged_in = true;
        return "OK";
    }
    if (!client->is_logged_in)
        return "NO login";
    if (after(line, "PUT "))
        return put(client, after(line, "PUT "));
    if (after(line, "ADD "))
        return add(client, after(line, "ADD "));
    if (after(line, "GET"))
        return client->note ? client->note : "NO note";
    return "NO such command";
}

static void serve(FILE *connection)
{
    struct client client = {0};
    char line[LINE_BYTES];
    dprintf(fileno(connection), "READY\n");
    while (fgets(line, sizeof line, connection) && !after(line, "QUIT")) {
        line[strcspn(line, "\r\n")] = '\0';
        dprintf(fileno(connection), "%s\n", answer(&client, line));
    }
    free(client.note);
}

int main(void)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 1) != 0) {
        perror("note_server");
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    for (FILE *connection; (connection = fdopen(accept(listener, NULL, NULL), "r"));) {
        serve(connection);
        fclose(connection);
    }
    perror("note_server");
    return EXIT_FAILURE;
}
