#include "store/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/path.h"

enum {
    // Bytes kept from each end of a long name: with AFL's fields and an extension, under 255.
    NAME_HEAD = 64,
    NAME_TAIL = 24,
    MAX_COUNT_DIGITS = 15, // more than any campaign reaches, and safe to add to
};

static const char *const heap_tags[] = {
    [HEAP_OVERFLOW] = "overflow",
    [HEAP_USE_AFTER_FREE] = "use-after-free",
    [HEAP_DOUBLE_FREE] = "double-free",
    [HEAP_INVALID_FREE] = "invalid-free",
    [HEAP_STACK_OVERFLOW] = "stack-overflow",
    [HEAP_UNINITIALISED] = "uninitialised",
    [HEAP_GLOBAL_OVERFLOW] = "global-overflow",
    [HEAP_USE_AFTER_RETURN] = "use-after-return",
    [HEAP_MISMATCHED_FREE] = "mismatched-free",
    [HEAP_OVERLAP] = "overlap",
    [HEAP_NEGATIVE_SIZE] = "negative-size",
    [HEAP_SYSCALL_BUFFER] = "syscall-buffer",
};

char *plain_name(const char *text)
{
    size_t length = strlen(text);
    char *name = length <= NAME_HEAD + NAME_TAIL
                     ? format_string("%s", text)
                     : format_string("%.*s%s", NAME_HEAD, text, text + length - NAME_TAIL);
    for (char *at = name; *at; at++)
        if (!(isascii(*at) && isalnum(*at)) && !strchr("._+-:", *at))
            *at = '_';
    return name;
}

// A seed that comes from an earlier queue keeps the name that it had before that.
static char *seed_origin(const char *path)
{
    const char *name = basename(path);
    const char *earlier = name_is_finding(name) ? name_field(name, "orig") : NULL;
    char *plain = plain_name(earlier ? earlier : name);
    char *fields = format_string("time:0,execs:0,orig:%s", plain);
    free(plain);
    return fields;
}

static const char *coverage_mark(const struct finding *finding)
{
    return finding->kind == FINDING_QUEUE && finding->new_edges ? ",+cov" : "";
}

static char *import_origin(const struct finding *finding)
{
    char *peer = plain_name(finding->origin.peer);
    char *fields = format_string("sync:%s,src:%06" PRIu32 "%s", peer, finding->origin.peer_id,
                                 coverage_mark(finding));
    free(peer);
    return fields;
}

static char *mutant_origin(const struct finding *finding)
{
    const struct origin *origin = &finding->origin;
    char partner[16] = "", value[32] = "";
    if (origin->partner != NO_ENTRY)
        snprintf(partner, sizeof partner, "+%06" PRIu32, origin->partner);
    if (origin->has_value && !origin->repeats)
        snprintf(value, sizeof value, ",val:%s%+" PRId32, origin->big_endian ? "be:" : "",
                 origin->value);

    char *stage = plain_name(origin->stage);
    char *fields = format_string(
        "src:%06" PRIu32 "%s,time:%" PRIu64 ",execs:%" PRIu64 ",op:%s,%s:%" PRIu32 "%s%s",
        origin->parent, partner, finding->time_ms, finding->execs, stage,
        origin->repeats ? "rep" : "pos", origin->repeats ? origin->repeats : origin->position,
        value, coverage_mark(finding));
    free(stage);
    return fields;
}

static void put_cause(FILE *out, const struct finding *finding)
{
    if (finding->is_deadlock)
        fputs("deadlock,", out);
    if (finding->kind != FINDING_CRASH && finding->kind != FINDING_UNCONFIRMED_CRASH)
        return;
    fprintf(out, "sig:%02d,", finding->signal);
    if (finding->heap_fault)
        fprintf(out, "heap:%s,", heap_tags[finding->heap_fault->kind]);
    else if (finding->crash == CRASH_EXIT)
        fprintf(out, "exit:%d,", finding->exit_status);
    else if (finding->crash != CRASH_SIGNAL)
        fputs(finding->crash == CRASH_PANIC ? "panic," : "oom,", out);
}

char *finding_name(const struct finding *finding, const struct input_context *context,
                   const char *usual_extension)
{
    const char *extension = context->extension ? context->extension : "";
    char *suffix = plain_name(extension);
    struct draft name;
    FILE *out = draft_open(&name);
    fprintf(out, "id:%06" PRIu32 ",", finding->id);
    put_cause(out, finding);
    if (finding->schedule)
        fprintf(out, "sched:%" PRIu32 ",", finding->schedule);
    if (strcmp(extension, usual_extension ? usual_extension : "") != 0)
        fprintf(out, EXTENSION_FIELD ":%s,", suffix);
    if (context->sidecar_count)
        fprintf(out, SIDECARS_FIELD ":%08" PRIx32 ",", context->sidecar_id);

    const char *seed_name = finding->origin.seed_name;
    char *origin = seed_name              ? seed_origin(seed_name)
                   : finding->origin.peer ? import_origin(finding)
                                          : mutant_origin(finding);

    const char *dot = strrchr(origin, '.');
    bool append = *suffix && !(dot && strcmp(dot + 1, suffix) == 0);
    fprintf(out, "%s%s%s", origin, append ? "." : "", append ? suffix : "");
    free(suffix);
    free(origin);
    return draft_finish(&name);
}

const char *finding_folder(enum finding_kind kind)
{
    static const char *const folders[FINDING_KINDS] = {
        [FINDING_QUEUE] = "queue",
        [FINDING_CRASH] = "crashes",
        [FINDING_UNCONFIRMED_CRASH] = "unconfirmed", // triage tools read every crashes*
        [FINDING_HANG] = "hangs",
    };
    return folders[kind];
}

bool name_number(const char *name, const char *key, uint32_t *number)
{
    const char *value = name_field(name, key);
    if (!value || !isdigit((unsigned char)*value))
        return false;
    unsigned long long parsed = strtoull(value, NULL, 10);
    if (parsed >= NO_ENTRY)
        return false;
    *number = (uint32_t)parsed;
    return true;
}

uint32_t name_schedule(const char *path)
{
    uint32_t schedule;
    return name_number(basename(path), "sched", &schedule) ? schedule : 0;
}

uint64_t name_count(const char *name, const char *key)
{
    const char *value = name_field(name, key);
    size_t digits = value ? strspn(value, "0123456789") : 0;
    return digits > 0 && digits <= MAX_COUNT_DIGITS ? strtoull(value, NULL, 10) : 0;
}

const char *name_with_usual_extension(const char *earlier, const char *later, bool trusts_seeds)
{
    bool tells = !name_field(later, EXTENSION_FIELD) &&
                 (!name_field(later, "orig") || (trusts_seeds && !earlier));
    return tells ? later : earlier;
}
