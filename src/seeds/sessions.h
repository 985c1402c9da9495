// The kinds of file that a network server or client takes as seeds.
#pragma once

#include "abi/session.h"
#include "seeds/seeds.h"

// Replaces captures and AFLNet's replayable files by sessions. A capture that gives none is named
// and skipped, and it is an error if nothing is left. A second call changes nothing.
bool seeds_make_sessions(struct seed_list *list, const struct endpoint *endpoint,
                         const struct log *log, struct error *error);

// Warns if the file's separators have been spoilt by a conversion to CRLF.
void session_note_line_ends(const char *path, struct input session, const struct log *log);

// Whether a file with this session would be read as another format.
bool session_looks_foreign(struct input session);

// Such as file_publish or file_replace.
typedef bool file_saver(const char *path, const void *data, size_t size, struct error *error);

// Saves it with a separator at the end if that is needed. That changes no message.
bool session_save(const char *path, struct input session, file_saver *save, struct error *error);
