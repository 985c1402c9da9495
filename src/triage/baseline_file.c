// Reading a baseline.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "archive/archive.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "triage/baseline.h"
#include "triage/triage_print.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REMEDY          "give --baseline what `truzz-pt triage DIR --json` printed, or a campaign's folder"

enum {
    MAX_FILE_BYTES = 64 << 20
};

static struct known_bug *add_bug(struct known_bugs *baseline)
{
    RESERVE(baseline->bugs, baseline->capacity, baseline->count + 1);
    return &baseline->bugs[baseline->count++];
}

// A folder.

static void add_files(struct known_bugs *baseline, const struct path_list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        *add_bug(baseline) =
            (struct known_bug){.title = text_printable(paths->items[i]),
                               .hangs = is_saved_as_hang(paths->items[i]),
                               .needs_checker = strstr(basename(paths->items[i]), ",heap:"),
                               .inputs = {{.path = format_string("%s", paths->items[i])}},
                               .input_count = 1};
}

static bool read_folder(struct known_bugs *baseline, const char *path, struct error *error)
{
    struct archive archive;
    baseline->has_hangs = true;
    bool ok = archive_open(&archive, path, error);
    for (size_t i = 0; ok && i < archive.count; i++) {
        add_files(baseline, &archive.instances[i].crashes);
        add_files(baseline, &archive.instances[i].hangs);
    }
    archive_close(&archive);
    return ok;
}

// A list.

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static char *copy_of(const char *text)
{
    return text ? format_string("%s", text) : NULL;
}

// Takes over `path`. A campaign that was run again may have another file by the old name, and a
// minimised input's sidecars are not beside it.
static bool try_input(struct known_bug *known, char *path, const json_t *size)
{
    struct stat status;
    char *sidecars = format_string("%s.sidecars", path);
    bool fits = stat(sidecars, &status) != 0 && stat(path, &status) == 0 &&
                S_ISREG(status.st_mode) && (!size || status.st_size == json_integer_value(size));
    free(sidecars);
    if (fits)
        known->inputs[known->input_count++].path = path;
    else
        free(path);
    return fits;
}

// The list may have moved with its files, so ever shorter ends of the path are sought beside it.
static void find_input(struct known_bug *known, const char *path, const json_t *size,
                       const char *list)
{
    if (!path || try_input(known, copy_of(path), size))
        return;
    int folder = (int)(basename(list) - list);
    for (const char *end = path; end; end = strchr(end, '/')) {
        end += strspn(end, "/");
        if (try_input(known, format_string("%.*s%s", folder, list, end), size))
            return;
    }
}

static void read_keys(struct key_list *keys, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            key_list_add(keys, strtoull(json_string_value(json_array_get(array, i)), NULL, 16));
}

static void read_culprit(struct known_bug *known, const json_t *frames)
{
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        const char *address = text_in(frame, "address");
        if (!address || !json_is_true(json_object_get(frame, "culprit")))
            continue;
        known->module = copy_of(text_in(frame, "module"));
        known->culprit =
            (struct frame){known->module, strtoull(address, NULL, 16),
                           copy_of(text_in(frame, "function")), copy_of(text_in(frame, "file")),
                           .line = (int)json_integer_value(json_object_get(frame, "line"))};
        return;
    }
}

// An id becomes part of a file's name.
static bool read_bug(struct known_bug *known, const json_t *bug, const char *list)
{
    const char *id = text_in(bug, "id"), *kind = text_in(bug, "kind"),
               *title = text_in(bug, "title");
    if (!id || !kind || strlen(id) != BUG_ID_BYTES - 1 || id[strspn(id, "0123456789abcdef")])
        return false;
    json_int_t schedule = json_integer_value(json_object_get(bug, "schedule"));
    memcpy(known->id, id, BUG_ID_BYTES);
    known->title = text_printable(title ? title : kind);
    known->kind = copy_of(kind);
    known->hangs = strcmp(kind, bug_kind_name(BUG_HANG)) == 0 ||
                   strcmp(kind, bug_kind_name(BUG_DEADLOCK)) == 0;
    known->is_flaky = json_is_true(json_object_get(bug, "flaky"));
    known->needs_checker = json_is_true(json_object_get(bug, "heap_checker"));
    known->schedule = schedule > 0 && schedule <= MAX_SCHEDULE ? (uint32_t)schedule : 0;
    known->instruction = copy_of(text_in(bug, "instruction"));
    read_keys(&known->keys.place, json_object_get(json_object_get(bug, "keys"), "place"));
    read_keys(&known->keys.surroundings,
              json_object_get(json_object_get(bug, "keys"), "surroundings"));
    read_culprit(known, json_object_get(bug, "backtrace"));
    if (json_is_true(json_object_get(bug, "minimised")))
        find_input(known, text_in(bug, "reproducer"), NULL, list);
    find_input(known, json_string_value(json_array_get(json_object_get(bug, "inputs"), 0)),
               json_object_get(bug, "original_size"), list);
    return true;
}

// A tool that rewrites JSON may turn 1 into 1.0 or "1".
static bool check_integer(const json_t *object, const char *key, const char *path,
                          struct error *error)
{
    const json_t *value = json_object_get(object, key);
    return !(json_is_real(value) || json_is_string(value)) ||
           fail(error,
                "%s has its `%s` %s; write whole numbers plainly, as in 1, or write the baseline "
                "again",
                path, key, json_is_real(value) ? "with a point or an exponent" : "in quotes");
}

static bool check_integers(const json_t *bug, const char *path, struct error *error)
{
    const json_t *frames = json_object_get(bug, "backtrace");
    for (size_t i = 0; i < json_array_size(frames); i++)
        if (!check_integer(json_array_get(frames, i), "line", path, error))
            return false;
    return check_integer(bug, "schedule", path, error) &&
           check_integer(bug, "original_size", path, error);
}

static bool read_bugs(struct known_bugs *baseline, const json_t *root, const char *path,
                      struct error *error)
{
    const json_t *version = json_object_get(root, "version");
    const json_t *lists[] = {json_object_get(root, "bugs"), json_object_get(root, "hangs")};
    if (json_integer_value(version) > TRIAGE_JSON_VERSION)
        return fail(error,
                    "%s was written by a later truzz-pt; use that, or write the baseline again",
                    path);
    if (json_is_array(lists[0]) && !check_integer(root, "version", path, error))
        return false;
    if (!json_is_integer(version) || !json_is_array(lists[0]))
        return fail(error, "%s is %s; " REMEDY, path,
                    json_object_get(root, "runs") ? "SARIF" : "no list of bugs");
    baseline->has_hangs = json_is_array(lists[1]);
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < json_array_size(lists[list]); i++) {
            if (!check_integers(json_array_get(lists[list], i), path, error))
                return false;
            if (!read_bug(add_bug(baseline), json_array_get(lists[list], i), path))
                return fail(error,
                            "entry %zu of %s lacks its `kind`, or an `id` of 8 lower-case hex "
                            "digits; " REMEDY,
                            baseline->count, path);
        }
    return true;
}

static bool read_list(struct known_bugs *baseline, const char *path, struct error *error)
{
    uint8_t *data;
    size_t size;
    if (!file_read(path, MAX_FILE_BYTES, &data, &size, error))
        return fail(error, "%s; " REMEDY, error->message);
    const char *text = (const char *)data;
    size_t skipped =
        strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t why;
    json_t *root = json_loadb(text + skipped, size - skipped, 0, &why);
    bool ok = root && read_bugs(baseline, root, path, error);
    if (!root && size >= 2 && data[0] >= 0xfe && data[1] >= 0xfe)
        error_set(error, "%s is in UTF-16; save it as UTF-8", path);
    else if (!root && !size)
        error_set(error,
                  "%s is empty, as a shell leaves a file that it sends the output to; " REMEDY,
                  path);
    else if (!root)
        error_set(error, "%s is not JSON, at line %d; " REMEDY, path, why.line);
    json_decref(root);
    free(data);
    return ok;
}

bool baseline_open(struct known_bugs *baseline, const char *path, struct error *error)
{
    *baseline = (struct known_bugs){0};
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    return (is_folder ? read_folder : read_list)(baseline, path, error);
}

void baseline_close(struct known_bugs *baseline)
{
    for (size_t i = 0; i < baseline->count; i++) {
        struct known_bug *known = &baseline->bugs[i];
        for (size_t j = 0; j < known->input_count; j++) {
            free(known->inputs[j].path);
            free(known->inputs[j].diagnosis);
        }
        free(known->title);
        free(known->kind);
        free(known->module);
        free(known->instruction);
        free(known->culprit.function);
        free(known->culprit.file);
    }
    free(baseline->bugs);
    *baseline = (struct known_bugs){0};
}
