// Version 1 of the messages, which docs/reference.md specifies. A subject is given here as its
// topic: what follows `truzz.1.CAMPAIGN.`.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROTOCOL_VERSION "1"

// All that a name may hold. None means anything in a subject, a path, a shell or a terminal.
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

#define TOPIC_BUILD  "find.build"
#define TOPIC_WORKER "worker."

enum {
    MAX_WORKER_NAME = 128,    // characters: a host's, an instance's and a few more
    MAX_PROGRAM_NAME = 64,    // characters
    MAX_FIND_BYTES = 1 << 20, // which is also a server's default max_payload
    MAX_REPORT_BYTES = 8192,  // several times a fuzzer_stats
};

// What is shared.
enum find_kind {
    FIND_INPUT,
    FIND_CRASH,
    FIND_KINDS,
};

struct digest {
    uint64_t high, low;
};

struct topic {
    char text[MAX_WORKER_NAME + sizeof TOPIC_WORKER];
};

struct digest digest_of(const void *data, size_t size);

// A find is named by its contents, so the server can tell that it has one already.
struct topic find_topic(enum find_kind kind, const void *data, size_t size);
// Whether this message is a find, of a size that may be run, and with the digest in its name.
bool find_check(const char *topic, const void *data, size_t size);

// The code whose edges a worker counts.
struct build {
    uint64_t program, libraries; // hashes
    char name[MAX_PROGRAM_NAME + 1];
};

struct build_text {
    char text[MAX_PROGRAM_NAME + 40];
};

struct build_text build_format(const struct build *build);
// Reads up to the end of the line.
bool build_parse(struct build *build, const char *text);
bool build_equal(const struct build *a, const struct build *b);

// Copies as much as fits, with `_` for all but NAME_CHARACTERS.
void name_copy(char *name, size_t capacity, const char *text);
