// The packets of a file in pcap or pcapng, which may be compressed with gzip.
#pragma once

#include "base/error.h"
#include "seeds/flows.h"

// Goes by the magic number alone.
bool is_capture(struct input file);

// On failure, the packets before the damage have been added.
bool capture_file_read(struct input file, const char *path, struct flows *flows,
                       struct error *error);
