#include "store/target_variables.h"

#include <ctype.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/secret.h"
#include "base/shell.h"
#include "model/program.h"
#include "target/target.h"

#define FIRST_LINE "truzz-pt environment 1\n"

enum {
    MIN_DISTINCT_NAME = 4, // bytes; a shorter name occurs in any large file by chance
    CHUNK_BYTES = 1 << 20,
    OVERLAP_BYTES = 256, // between chunks: more than a name takes
};

static const char always[] = LOGIN_VARIABLES
    " LD_* *SAN_OPTIONS GLIBC_TUNABLES MALLOC_* GCONV_PATH LOCPATH TZDIR POSIXLY_CORRECT";
// What we set ourselves, what fuzzer_setup has, and what describes a session rather than a target.
static const char never[] =
    "TMPDIR PWD GOTRACEBACK RUST_BACKTRACE AFL_PRELOAD AFL_TARGET_ENV __AFL_* _ OLDPWD "
    "SHLVL SHELL USER LOGNAME MAIL HOSTNAME TERM COLORTERM LS_COLORS "
    "DISPLAY WAYLAND_DISPLAY DBUS_* SSH_* TMUX* XDG_RUNTIME_DIR "
    "XDG_SESSION_*";

struct search {
    struct variables *chosen;
    const char **sought; // assignments
    size_t count, capacity;
    bool starts_name[1 << 16]; // by a place's first two bytes
};

static unsigned pair_at(const char *text)
{
    return (unsigned)(uint8_t)text[0] << 8 | (uint8_t)text[1];
}

static void seek(struct search *search, const char *assignment)
{
    RESERVE(search->sought, search->capacity, search->count + 1);
    search->sought[search->count++] = assignment;
    if (variable_name_length(assignment) > 1)
        search->starts_name[pair_at(assignment)] = true;
    else
        memset(&search->starts_name[pair_at(assignment) & 0xff00], true, 1 << 8);
}

// Linkers share the ends of strings, and Go and Rust run theirs together. So only a short name must
// stand alone.
static bool names_at(const char *text, size_t size, size_t at, const char *assignment)
{
    size_t length = strcspn(assignment, "=");
    if (length > size - at || memcmp(text + at, assignment, length) != 0)
        return false;
    if ((at > 0 && text[at - 1] == '_') || text[at + length] == '_')
        return false;
    return length >= MIN_DISTINCT_NAME ||
           (at > 0 && strchr("${\"'", text[at - 1]) && strchr("}\"'/:; \n", text[at + length]));
}

// A NUL follows the text.
static void search_text(struct search *search, const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if (!search->starts_name[pair_at(text + at)])
            continue;
        for (size_t i = search->count; i-- > 0;) {
            if (names_at(text, size, at, search->sought[i])) {
                variables_put(search->chosen, search->sought[i]);
                search->sought[i] = search->sought[--search->count];
            }
        }
    }
}

static void search_file(struct search *search, const char *path)
{
    struct stat status;
    if (!search->count || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    char *chunk = allocate(CHUNK_BYTES + 1, 1);
    ssize_t got = CHUNK_BYTES;
    for (off_t offset = 0; got == CHUNK_BYTES; offset += CHUNK_BYTES - OVERLAP_BYTES) {
        got = pread(fd, chunk, CHUNK_BYTES, offset);
        size_t size = got > 0 ? (size_t)got : 0;
        chunk[size] = '\0';
        search_text(search, chunk, size);
    }
    free(chunk);
    close(fd);
}

// Of the arguments only small files are read: scripts and settings, rather than data.
static void search_target(struct search *search, const struct target *target)
{
    for (char **word = target->program.command; *word; word++) {
        struct stat status;
        search_text(search, *word, strlen(*word));
        if (stat(*word, &status) == 0 && status.st_size <= 16 * CHUNK_BYTES)
            search_file(search, *word);
    }
    for (size_t i = 0; i < target->modules.count; i++) {
        const struct module *module = target->modules.items[i];
        // These name much that bears on no target, and `always` has the rest.
        if (module->role != MODULE_LOADER && strncmp(module->name, "libc.so", 7) != 0)
            search_file(search, module->path);
    }
}

static bool is_usual_home(const char *assignment)
{
    const struct passwd *user = variable_matches(assignment, "HOME") ? getpwuid(getuid()) : NULL;
    return user && strcmp(assignment + strlen("HOME="), user->pw_dir) == 0;
}

void target_variables_choose(struct variables *chosen, const struct target *target)
{
    struct search *search = allocate(1, sizeof *search);
    search->chosen = chosen;
    for (char **ours = environ; ours && *ours; ours++) {
        if (variable_is_secret(*ours) || variable_matches(*ours, never) || is_usual_home(*ours))
            continue;
        if (variable_matches(*ours, always))
            variables_put(chosen, *ours);
        else if (isalpha((unsigned char)**ours) || **ours == '_')
            seek(search, *ours);
    }
    if (target)
        search_target(search, target);
    free(search->sought);
    free(search);
}

void target_variables_write(FILE *out, const struct variables *variables)
{
    fputs(FIRST_LINE, out);
    for (size_t i = 0; i < variables->count; i++) {
        shell_quote(out, variables->items[i]);
        fputc('\n', out);
    }
}

bool target_variables_parse(struct variables *variables, const char *text)
{
    if (strncmp(text, FIRST_LINE, strlen(FIRST_LINE)) != 0)
        return false;
    char **words = words_split(text + strlen(FIRST_LINE));
    variables_put_all(variables, words);
    words_free(words);
    return true;
}
