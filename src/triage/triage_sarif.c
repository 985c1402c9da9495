// Triage as SARIF 2.1.0: a rule for each kind of bug that was found, and a result for each bug.
#include <ctype.h>
#include <string.h>

#include "base/draft.h"
#include "base/json_text.h"
#include "triage/triage_print.h"

static const char schema[] =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

static json_t *artifact(const char *path)
{
    struct draft uri;
    FILE *out = draft_open(&uri);
    fputs(*path == '/' ? "file://" : "", out);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        fprintf(out, (isascii(*at) && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return json_pack("{s:o}", "uri", json_owned_text(draft_finish(&uri)));
}

// In a message, braces are placeholders and brackets are links.
static void put_literal(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("{}", *text))
            fputc(*text, out);
        else if (strchr("[]", *text))
            fputc('\\', out);
        fputc(*text, out);
    }
}

static json_t *message_of(const struct bug *bug)
{
    struct draft text;
    FILE *out = draft_open(&text);
    put_literal(out, bug->title);
    if (*bug->diagnosis.detail) {
        fputs(": ", out);
        put_literal(out, bug->diagnosis.detail);
    }
    fputs(bug_is_flaky(bug) ? ". It is flaky." : ".", out);
    return json_pack("{s:o}", "text", json_owned_text(draft_finish(&text)));
}

static json_t *location_of(const struct frame *frame)
{
    json_t *location = json_object(), *physical = json_object();
    if (frame->file || frame->module)
        json_object_set_new(physical, "artifactLocation",
                            artifact(frame->file ? frame->file : frame->module));
    if (frame->file && frame->line > 0)
        json_object_set_new(physical, "region", json_pack("{s:i}", "startLine", frame->line));
    json_int_t address = frame->address > INT64_MAX ? -1 : (json_int_t)frame->address;
    json_object_set_new(physical, "address",
                        json_pack("{s:I, s:s}", "absoluteAddress", address, "kind", "instruction"));
    json_object_set_new(location, "physicalLocation", physical);
    if (frame->function)
        json_object_set_new(
            location, "logicalLocations",
            json_pack("[{s:o, s:s}]", "name", json_text(frame->function), "kind", "function"));
    return location;
}

static void add_stack(json_t *stacks, const char *title, const struct frame_list *frames)
{
    if (!frames->count)
        return;
    json_t *array = json_array();
    for (const struct frame *frame = frames->items; frame < frames->items + frames->count; frame++)
        json_array_append_new(array,
                              json_pack("{s:o, s:o*}", "location", location_of(frame), "module",
                                        frame->module ? json_text(basename(frame->module)) : NULL));
    json_array_append_new(stacks,
                          json_pack("{s:{s:s}, s:o}", "message", "text", title, "frames", array));
}

static json_t *properties_of(const struct bug *bug)
{
    const struct diagnosis *diagnosis = &bug->diagnosis;
    return json_pack("{s:s, s:b, s:s*, s:s*, s:o}", "severity", severity_name(bug->severity),
                     "flaky", bug_is_flaky(bug), "signal",
                     diagnosis->signal ? signal_name(diagnosis->signal).text : NULL, "instruction",
                     *diagnosis->instruction ? diagnosis->instruction : NULL, "command",
                     json_text(bug->command));
}

static json_t *result_of(const struct bug *bug, const char *program)
{
    const struct frame_list *backtrace = &bug->backtrace;
    json_t *result = json_object(), *stacks = json_array();
    json_t *location = backtrace->count ? location_of(&backtrace->items[backtrace->culprit])
                                        : json_pack("{s:{s:o}}", "physicalLocation",
                                                    "artifactLocation", artifact(program));
    add_stack(stacks, "The fault", backtrace);
    add_stack(stacks, "Another thread", &bug->other_thread);
    add_stack(stacks, "Where the block was freed", &bug->freed);
    add_stack(stacks, "Where the block was allocated", &bug->allocated);

    json_object_set_new(result, "ruleId", json_string(bug_kind_id(bug->diagnosis.kind)));
    json_object_set_new(result, "level",
                        json_string(bug->severity == SEVERITY_LOW ? "warning" : "error"));
    json_object_set_new(result, "message", message_of(bug));
    json_object_set_new(result, "locations", json_pack("[o]", location));
    json_object_set_new(result, "stacks", stacks);
    json_object_set_new(result, "partialFingerprints",
                        json_pack("{s:o, s:s}", "cause/v1",
                                  json_sprintf("%08x", (uint32_t)bug->first_mark), "cause/v2",
                                  bug->id));
    if (bug->standing)
        json_object_set_new(result, "baselineState",
                            json_string(bug->standing == STANDING_KNOWN ? "unchanged" : "new"));
    json_object_set_new(result, "occurrenceCount", json_integer((json_int_t)bug->input_count));
    json_object_set_new(result, "attachments",
                        json_pack("[{s:{s:s}, s:o}]", "description", "text",
                                  "An input that shows the bug", "artifactLocation",
                                  artifact(bug->path)));
    json_object_set_new(result, "properties", properties_of(bug));
    return result;
}

static json_t *rule_of(enum bug_kind kind)
{
    return json_pack("{s:s, s:{s:s}, s:{s:[s, o]}}", "id", bug_kind_id(kind), "shortDescription",
                     "text", bug_kind_name(kind), "properties", "tags", "security",
                     json_sprintf("external/cwe/cwe-%u", bug_kind_cwe(kind, ACCESS_UNKNOWN)));
}

static json_t *notification(const char *level, const char *what, const char *path, const char *why)
{
    struct draft text;
    FILE *out = draft_open(&text);
    fprintf(out, "%s: ", what);
    put_literal(out, why);
    return json_pack("{s:s, s:{s:o}, s:[{s:{s:o}}]}", "level", level, "message", "text",
                     json_owned_text(draft_finish(&text)), "locations", "physicalLocation",
                     "artifactLocation", artifact(path));
}

static json_t *invocation_of(const struct triage *triage)
{
    json_t *notes = json_array();
    const struct omissions *omissions = &triage->omissions;
    for (size_t i = 0; i < omissions->count; i++)
        json_array_append_new(notes, notification("error", "Not examined", omissions->items[i].path,
                                                  omissions->items[i].why));
    const char *level = triage_lost_its_crashes(triage) ? "error" : "warning";
    for (size_t i = 0; i < triage->harmless_count; i++)
        json_array_append_new(notes, notification(level, "Not reproduced", triage->harmless[i].path,
                                                  triage->harmless[i].why));
    return json_pack("{s:b, s:o}", "executionSuccessful", triage_is_complete(triage),
                     "toolExecutionNotifications", notes);
}

void triage_print_sarif(FILE *out, const struct triage *triage, const char *program)
{
    json_t *rules = json_array(), *results = json_array();
    bool has_rule[BUG_KINDS] = {false};
    for (size_t i = 0; i < triage->bug_count; i++) {
        enum bug_kind kind = triage->bugs[i].diagnosis.kind;
        if (!has_rule[kind])
            json_array_append_new(rules, rule_of(kind));
        has_rule[kind] = true;
        json_array_append_new(results, result_of(&triage->bugs[i], program));
    }
    json_t *driver =
        json_pack("{s:s, s:s, s:o}", "name", "truzz-pt", "version", TRUZZ_VERSION, "rules", rules);
    json_t *root = json_pack("{s:s, s:s, s:[{s:{s:o}, s:[o], s:o}]}", "$schema", schema, "version",
                             "2.1.0", "runs", "tool", "driver", driver, "invocations",
                             invocation_of(triage), "results", results);
    json_print(out, root, 0);
}
