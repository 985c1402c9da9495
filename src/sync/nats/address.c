#include "sync/nats/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sync/nats/protocol.h"

enum {
    DEFAULT_PORT = 4222, // NATS's own
    MAX_PORT = 65535,
};

static bool skip(const char **text, const char *prefix)
{
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool skip_scheme(struct nats_address *address, const char **text)
{
    bool is_tls = skip(text, "tls://");
    address->needs_tls |= is_tls;
    return is_tls || skip(text, "nats://");
}

static size_t host_length(const char *text)
{
    if (*text != '[')
        return strspn(text, NAME_CHARACTERS ".");
    size_t digits = strspn(text + 1, "0123456789abcdefABCDEF:.");
    return digits > 0 && text[1 + digits] == ']' ? digits + 2 : 0;
}

static bool read_server(struct nats_address *address, const char **text, struct error *why)
{
    const char *host = *text;
    size_t length = host_length(host);
    if (length == 0 || length > MAX_HOST_LENGTH)
        return fail(why, "a URL with a host, such as nats://queen:4222");
    if (address->server_count == MAX_SERVERS)
        return fail(why, "at most %d servers", MAX_SERVERS);
    *text += length;

    unsigned long port = DEFAULT_PORT;
    if (skip(text, ":")) {
        size_t digits = strspn(*text, "0123456789");
        port = digits ? strtoul(*text, NULL, 10) : 0;
        *text += digits;
    }
    if (port == 0 || port > MAX_PORT)
        return fail(why, "a port from 1 to %d", MAX_PORT);
    snprintf(address->servers[address->server_count++], sizeof *address->servers, "%.*s:%lu",
             (int)length, host, port);
    return true;
}

bool address_parse(struct nats_address *address, const char *url, struct error *why)
{
    *address = (struct nats_address){.campaign = "default"};
    if (!skip_scheme(address, &url))
        return fail(why, "a URL that starts with nats:// or tls://");
    for (;;) {
        if (!read_server(address, &url, why))
            return false;
        if (!skip(&url, ","))
            break;
        skip_scheme(address, &url);
    }
    if (*url && !skip(&url, "/"))
        return fail(why, "a URL of the form nats://HOST:PORT/CAMPAIGN");

    size_t length = strspn(url, NAME_CHARACTERS);
    if (length > MAX_CAMPAIGN_NAME || (url[length] && strcmp(url + length, "/") != 0))
        return fail(why, "a campaign name of up to %d letters, digits, _ and -", MAX_CAMPAIGN_NAME);
    if (length > 0)
        snprintf(address->campaign, sizeof address->campaign, "%.*s", (int)length, url);
    return true;
}
