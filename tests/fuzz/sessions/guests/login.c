// A server that crashes on a command that only a user who has logged in may give. It speaks lines
// of text, or with the argument "binary", packets of a type, a big-endian length and a body.
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    PORT = 2121,
    MAX_BODY = 200,
    PACKET_USER = 0x21,
    PACKET_PASSWORD = 0x47,
    PACKET_COMMAND = 0x93,
};

struct client {
    int socket;
    enum {
        ANONYMOUS,
        NAMED,
        LOGGED_IN
    } state;
};

static void reply(const struct client *client, const char *text)
{
    dprintf(client->socket, "%s\r\n", text);
}

static void take_user(struct client *client, const char *name)
{
    client->state = ANONYMOUS;
    if (strcmp(name, "admin") != 0)
        return reply(client, "530 who?");
    client->state = NAMED;
    reply(client, "331 password?");
}

static void take_password(struct client *client, const char *password)
{
    if (client->state != NAMED)
        return reply(client, "503 name first");
    client->state = ANONYMOUS;
    if (strcmp(password, "tr0ub4dor&3") != 0)
        return reply(client, "530 wrong");
    client->state = LOGGED_IN;
    reply(client, "230 welcome");
}

static void take_command(const struct client *client, const char *command)
{
    if (client->state != LOGGED_IN)
        return reply(client, "530 log in first");
    if (strcmp(command, "meltdown") == 0)
        abort();
    reply(client, "500 what?");
}

static bool serve_line(struct client *client, FILE *in)
{
    char line[MAX_BODY];
    if (!fgets(line, sizeof line, in) || !strchr(line, '\n'))
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    char *argument = strchr(line, ' ');
    if (!argument)
        return reply(client, "501 argument?"), true;
    *argument++ = '\0';
    if (strcasecmp(line, "WHOAMI") == 0)
        take_user(client, argument);
    else if (strcasecmp(line, "SECRET") == 0)
        take_password(client, argument);
    else if (strcasecmp(line, "DO") == 0)
        take_command(client, argument);
    return true;
}

static bool serve_packet(struct client *client, FILE *in)
{
    uint8_t header[3];
    char body[MAX_BODY + 1] = {0};
    if (fread(header, sizeof header, 1, in) != 1)
        return false;
    size_t size = (size_t)(header[1] << 8 | header[2]);
    if (size > MAX_BODY || fread(body, 1, size, in) != size || strlen(body) != size)
        return false;
    if (header[0] == PACKET_USER)
        take_user(client, body);
    else if (header[0] == PACKET_PASSWORD)
        take_password(client, body);
    else if (header[0] == PACKET_COMMAND)
        take_command(client, body);
    return true;
}

int main(int argc, char **argv)
{
    bool is_binary = argc > 1 && strcmp(argv[1], "binary") == 0;
    struct sockaddr_in address = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 1) != 0)
        return 1;
    for (;;) {
        struct client client = {accept(listener, NULL, NULL), ANONYMOUS};
        FILE *in = fdopen(client.socket, "r");
        if (!in)
            return 1;
        while ((is_binary ? serve_packet : serve_line)(&client, in))
            continue;
        fclose(in);
    }
}
