#include "sync/nats/secrets.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

static const char option[] = "--cluster";

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// unsetenv would leave the text where /proc/PID/environ shows it.
static void wipe_variable(char **slot)
{
    explicit_bzero(*slot, strlen(*slot));
    for (; *slot; slot++)
        slot[0] = slot[1];
}

static char *take_variable(const char *prefix)
{
    char *value = NULL;
    for (char **slot = environ; *slot;) {
        if (!starts_with(*slot, prefix)) {
            slot++;
            continue;
        }
        if (!value && (*slot)[strlen(prefix)])
            value = format_string("%s", *slot + strlen(prefix));
        wipe_variable(slot);
    }
    return value;
}

// Such as the NATS_URL of `--cluster "$NATS_URL"`.
static void wipe_variables_with(const char *login, size_t length)
{
    char *needle = format_string("//%.*s@", (int)length, login);
    for (char **slot = environ; *slot;) {
        if (strstr(*slot, needle))
            wipe_variable(slot);
        else
            slot++;
    }
    free(needle);
}

static char *percent_decode(const char *text, const char *end)
{
    char *plain = allocate((size_t)(end - text) + 1, 1), *out = plain;
    while (text < end) {
        if (*text == '%' && end - text > 2 && isxdigit((unsigned char)text[1]) &&
            isxdigit((unsigned char)text[2])) {
            *out++ = (char)strtoul((char[]){text[1], text[2], 0}, NULL, 16);
            text += 3;
        } else {
            *out++ = *text++;
        }
    }
    return plain;
}

static void read_login(struct secrets *secrets, const char *login, const char *end)
{
    secrets_close(secrets);
    const char *colon = memchr(login, ':', (size_t)(end - login));
    if (colon) {
        secrets->user = percent_decode(login, colon);
        secrets->password = percent_decode(colon + 1, end);
    } else {
        secrets->token = percent_decode(login, end);
    }
}

// A password may hold a comma, so only a comma with a scheme after it ends a server.
static char *end_of_server(char *text)
{
    while (*text && !starts_with(text, ",nats://") && !starts_with(text, ",tls://"))
        text++;
    return text;
}

// This works on a mistyped URL too, because the complaint will quote it.
static void take_from_url(struct secrets *secrets, char *url)
{
    while (*url) {
        char *scheme_end = url + strcspn(url, ":@");
        char *login = starts_with(scheme_end, "://") ? scheme_end + strlen("://") : url;
        char *at = memrchr(login, '@', (size_t)(end_of_server(login) - login));
        if (at) {
            size_t length = (size_t)(at - login), rest = strlen(at + 1);
            read_login(secrets, login, at);
            wipe_variables_with(login, length);
            memmove(login, at + 1, rest);
            explicit_bzero(login + rest, length + 1);
        }
        url = end_of_server(login);
        url += *url == ',';
    }
}

struct secrets secrets_take(char *const *words)
{
    struct secrets secrets = {0};
    secrets.user = take_variable("NATS_USER=");
    secrets.password = take_variable("NATS_PASSWORD=");
    secrets.token = take_variable("NATS_TOKEN=");
    if (secrets.user && secrets.token) {
        free(secrets.token);
        secrets.token = NULL;
    }

    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (!starts_with(*words, option))
            continue;
        char *rest = *words + strlen(option);
        if (*rest == '=')
            take_from_url(&secrets, rest + 1);
        else if (!*rest && words[1])
            take_from_url(&secrets, words[1]);
    }
    return secrets;
}

void secrets_close(struct secrets *secrets)
{
    free(secrets->user);
    free(secrets->password);
    free(secrets->token);
    *secrets = (struct secrets){0};
}
