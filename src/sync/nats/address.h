// The value of --cluster: nats://HOST[:PORT][,HOST[:PORT]...][/CAMPAIGN], or the same with tls://.
#pragma once

#include <stddef.h>

#include "base/error.h"

enum {
    MAX_SERVERS = 8,        // more than the five of a large NATS cluster
    MAX_HOST_LENGTH = 253,  // as in DNS
    MAX_CAMPAIGN_NAME = 50, // characters, as for an instance
};

struct nats_address {
    char servers[MAX_SERVERS][MAX_HOST_LENGTH + sizeof ":65535"]; // HOST:PORT
    size_t server_count;
    bool needs_tls;
    char campaign[MAX_CAMPAIGN_NAME + 1];
};

// A failure says what was expected.
bool address_parse(struct nats_address *address, const char *url, struct error *why);
