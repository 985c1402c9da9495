// A dialogue as a capture of Ethernet frames. The times, the client's address and the cutting into
// segments are made up. A Unix socket appears as TCP or UDP on the loopback.
#pragma once

#include "abi/session.h"
#include "base/error.h"
#include "base/input.h"

enum {
    PORT_OF_UNIX_SOCKETS = 49151 // which IANA reserves, so no dissector claims it
};

bool pcap_export(const char *path, const struct endpoint *endpoint, struct input dialogue,
                 struct error *error);
