// AFL's file names for findings, which its tools and its users' scripts take apart.
#pragma once

#include "fuzz/fuzzer.h"
#include "target/contexts.h"

// As in `id:000042,src:000007,time:1234,execs:56789,op:havoc,rep:4,+cov.png`. Whatever a seed was
// called, the name is plain ASCII and fits a directory entry. The name says how the input's context
// differs from one with `usual_extension`, which may be NULL, and no sidecars. The caller frees it.
char *finding_name(const struct finding *finding, const struct input_context *context,
                   const char *usual_extension);

// The folder, within an instance, for findings of this kind.
const char *finding_folder(enum finding_kind kind);

// The decimal number, below NO_ENTRY, that the value of a field starts with.
bool name_number(const char *name, const char *key, uint32_t *number);
// The schedule that the file with this name or path needs, or 0.
uint32_t name_schedule(const char *path);
// A count such as time: or execs:; 0 if there is none.
uint64_t name_count(const char *name, const char *key);

// A campaign's names end in its usual extension, unless they say otherwise or are those of built-in
// samples. Gives the better of two to go by, of which `later` was saved later and the other may be
// NULL; or NULL if neither tells.
const char *name_with_usual_extension(const char *earlier, const char *later, bool trusts_seeds);

// A copy with `_` for each byte that is not a letter, a digit or one of `._+-:`, so that it means
// nothing to a shell, a terminal or a browser. The middle of a long text is left out.
char *plain_name(const char *text);
