// The kinds of file that a network server or client takes as seeds.
#pragma once

#include "abi/session.h"
#include "seeds/seeds.h"

// Replaces captures and AFLNet's replayable files by sessions. A capture that gives none is named
// and skipped, and it is an error if nothing is left. A second call changes nothing.
bool seeds_make_sessions(struct seed_list *list, const struct endpoint *endpoint,
                         const struct log *log, struct error *error);

// Whether a file with this session would be read as another format.
bool session_looks_foreign(struct input session);

// As file_publish, with a separator at the end if it is needed. That changes no message.
bool session_publish(const char *path, struct input session, struct error *error);
