#include <inttypes.h>

#include "archive/omissions_json.h"
#include "base/json_text.h"
#include "triage/triage_print.h"

static json_t *unless_empty(const char *text)
{
    return json_text(*text ? text : NULL);
}

static json_t *frames_of(const struct frame_list *frames)
{
    json_t *array = json_array();
    for (size_t i = 0; i < frames->count; i++) {
        const struct frame *frame = &frames->items[i];
        json_t *object = json_object();
        json_object_set_new(object, "module", json_text(frame->module));
        json_object_set_new(object, "address", json_address(frame->address));
        json_object_set_new(object, "function", json_text(frame->function));
        json_object_set_new(object, "file", json_text(frame->file));
        json_object_set_new(object, "line", frame->file ? json_integer(frame->line) : json_null());
        json_object_set_new(object, "inlined", json_boolean(frame->inlined));
        json_object_set_new(object, "culprit", json_boolean(i == frames->culprit));
        json_array_append_new(array, object);
    }
    return array;
}

static void add_diagnosis(json_t *object, const struct diagnosis *diagnosis)
{
    int signal = diagnosis->signal;
    json_object_set_new(object, "kind", json_string(bug_kind_name(diagnosis->kind)));
    json_object_set_new(object, "access", json_text(access_name(diagnosis->access)));
    json_object_set_new(object, "cwe",
                        json_integer(bug_kind_cwe(diagnosis->kind, diagnosis->access)));
    json_object_set_new(object, "signal", signal ? json_integer(signal) : json_null());
    json_object_set_new(object, "signal_name", json_text(signal ? signal_name(signal).text : NULL));
    json_object_set_new(object, "heap_checker", json_boolean(diagnosis->by_checker));
    json_object_set_new(object, "schedule",
                        diagnosis->schedule ? json_integer(diagnosis->schedule) : json_null());
    json_object_set_new(object, "fault_address",
                        diagnosis->has_address ? json_address(diagnosis->address) : json_null());
    json_object_set_new(object, "instruction", unless_empty(diagnosis->instruction));
    json_object_set_new(object, "detail", unless_empty(diagnosis->detail));
}

static json_t *keys_of(const struct key_list *keys)
{
    json_t *array = json_array();
    for (size_t i = 0; i < keys->count; i++)
        json_array_append_new(array, json_sprintf("%016" PRIx64, keys->items[i]));
    return array;
}

static json_t *baseline_of(const struct triage *triage)
{
    if (!triage->baseline)
        return json_null();
    json_t *fixed = json_array(), *unknown = json_array();
    for (size_t i = 0; i < triage->baseline->count; i++) {
        const struct known_bug *known = &triage->baseline->bugs[i];
        const char *doubt = known_bug_doubt(known);
        if (triage_misses(triage, known))
            json_array_append_new(doubt ? unknown : fixed,
                                  json_pack("{s:o, s:s, s:s*}", "id", unless_empty(known->id),
                                            "title", known->title, "reason", doubt));
    }
    return json_pack("{s:I, s:o, s:o}", "new", (json_int_t)triage_count(triage, STANDING_NEW),
                     "fixed", fixed, "not_seen", unknown);
}

static json_t *bug_of(const struct bug *bug)
{
    json_t *inputs = json_array();
    for (size_t i = 0; i < bug->input_count; i++)
        json_array_append_new(inputs, json_text(bug->inputs[i]));

    json_t *object = json_pack("{s:s, s:s, s:s}", "id", bug->id, "title", bug->title, "severity",
                               severity_name(bug->severity));
    json_object_set_new(object, "new",
                        bug->standing ? json_boolean(bug->standing == STANDING_NEW) : json_null());
    add_diagnosis(object, &bug->diagnosis);
    json_object_set_new(object, "flaky", json_boolean(bug_is_flaky(bug)));
    json_object_set_new(object, "tries", json_integer(bug->tries));
    json_object_set_new(object, "repeats", json_integer(bug->repeats));
    json_object_set_new(object, "backtrace", frames_of(&bug->backtrace));
    json_object_set_new(object, "freed", frames_of(&bug->freed));
    json_object_set_new(object, "allocated", frames_of(&bug->allocated));
    json_object_set_new(object, "other_thread", frames_of(&bug->other_thread));
    json_object_set_new(object, "inputs", inputs);
    json_object_set_new(object, "reproducer", json_text(bug->path));
    json_object_set_new(object, "minimised", json_boolean(bug_is_minimised(bug)));
    json_object_set_new(object, "size",
                        json_integer(bug_is_minimised(bug) ? bug->size : bug->original_size));
    json_object_set_new(object, "original_size", json_integer(bug->original_size));
    json_object_set_new(object, "command", json_text(bug->command));
    json_object_set_new(object, "core", json_text(bug->core));
    json_object_set_new(object, "debug_command", json_text(bug->debug_command));
    json_object_set_new(object, "dialogue", json_text(bug->dialogue));
    json_object_set_new(object, "keys",
                        json_pack("{s:o, s:o}", "place", keys_of(&bug->keys.place), "surroundings",
                                  keys_of(&bug->keys.surroundings)));
    return object;
}

void triage_print_json(FILE *out, const struct triage *triage, char *const *target)
{
    json_t *words = json_array(), *bugs = json_array(), *hangs = json_array(),
           *harmless = json_array();
    for (char *const *word = target; word && *word; word++)
        json_array_append_new(words, json_text(*word));
    for (size_t i = 0; i < triage->bug_count; i++)
        json_array_append_new(bug_hangs(&triage->bugs[i]) ? hangs : bugs, bug_of(&triage->bugs[i]));
    for (size_t i = 0; i < triage->harmless_count; i++)
        json_array_append_new(harmless,
                              json_pack("{s:o, s:s}", "input", json_text(triage->harmless[i].path),
                                        "reason", triage->harmless[i].why));

    json_t *root =
        json_pack("{s:i, s:o, s:I, s:o, s:o, s:o, s:o, s:b}", "version", TRIAGE_JSON_VERSION,
                  "target", words, "inputs", (json_int_t)triage->input_count, "bugs", bugs, "hangs",
                  hangs, "not_reproduced", harmless, "not_examined",
                  omissions_as_json(&triage->omissions), "complete", triage_is_complete(triage));
    if (!triage->takes_hangs)
        json_object_set_new(root, "hangs", json_null());
    json_object_set_new(root, "baseline", baseline_of(triage));
    json_print(out, root, 0);
}
