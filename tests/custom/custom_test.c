#include <criterion/criterion.h>
#include <unistd.h>

#include "../fuzz/fixture.h"
#include "base/file.h"
#include "base/memory.h"
#include "custom/post_processor.h"

#define TEXT(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

static char last_note[2048];

static void note(void *context, const char *line)
{
    (void)context;
    snprintf(last_note, sizeof last_note, "%s", line);
}

static bool try_to_open(struct custom_mutators *mutators, const char *libraries, bool are_alone,
                        struct error *error)
{
    static const struct log log = {note, NULL};
    return custom_mutators_open(
        mutators, (struct custom_config){libraries, are_alone, .timeout_ms = 500, .log = &log},
        error);
}

static void open_mutators(struct custom_mutators *mutators, const char *libraries, bool are_alone)
{
    struct error error;
    cr_assert(try_to_open(mutators, libraries, are_alone, &error), "%s", error.message);
}

static bool is_text(struct input input, const char *text)
{
    return input.size == strlen(text) && memcmp(input.data, text, input.size) == 0;
}

static void expect_refusal(const char *libraries, bool are_alone, const char *cause)
{
    struct custom_mutators mutators;
    struct error error;
    cr_assert_not(try_to_open(&mutators, libraries, are_alone, &error));
    cr_assert_not_null(strstr(error.message, cause), "%s", error.message);
    custom_mutators_close(&mutators);
}

Test(custom, a_library_that_will_not_do_is_named)
{
    expect_refusal(APPENDING ";./missing.so", false, "custom mutator ./missing.so");
    expect_refusal("libm.so.6", false, "libm.so.6: it has no afl_custom_init");
    expect_refusal(WRAPPING, true, "no library has afl_custom_fuzz");
}

static void expect_recovery(struct input fatal, const char *cause)
{
    struct custom_mutators mutators;
    open_mutators(&mutators, APPENDING, false);
    struct custom_mutator *mutator = mutators.items;
    mutator->exchange->wanted = mutator->exchange->max_size = 8;
    cr_assert_not(custom_mutator_call(mutator, HOOK_FUZZ, &fatal, 1));
    cr_assert(strstr(last_note, APPENDING) && strstr(last_note, cause), "%s", last_note);
    cr_assert_eq(mutator->exchange->out.count, 2);
    cr_assert(custom_mutator_call(mutator, HOOK_FUZZ, &TEXT("x"), 1));
    cr_assert(is_text(parcel_get(&mutator->exchange->out, 7), "xi"));
    custom_mutators_close(&mutators);
}

Test(custom, a_crash_or_a_hang_keeps_the_mutants_before_it)
{
    expect_recovery(TEXT("crash"), "crashed in afl_custom_fuzz");
    expect_recovery(TEXT("hang"), "hung in afl_custom_fuzz");
}

Test(custom, post_processing_is_chained_and_outlasts_a_crash)
{
    struct custom_mutators mutators;
    open_mutators(&mutators, WRAPPING ";" WRAPPING, false);
    struct post_processor processor = {.mutators = &mutators};
    struct input out[4];
    post_process(&processor, (struct input[]){TEXT("a"), TEXT("!"), TEXT("d"), TEXT("b")}, 4, out);
    cr_assert(is_text(out[0], "[[a]]") && is_text(out[3], "[[b]]"));
    cr_assert(!out[1].size && !out[2].size);

    for (int i = 0; i < 256; i++)
        post_process(&processor, &(struct input){(uint8_t[]){(uint8_t)i, '!'}, 2}, 1, out);
    struct error error;
    cr_assert_not(custom_mutators_check(&mutators, &error));
    post_processor_close(&processor);
    custom_mutators_close(&mutators);
}

static uint32_t after_a_gap(const void *context, uint32_t entry)
{
    (void)context;
    return entry == NO_ENTRY ? entry : entry + 1;
}

Test(custom, queue_get_is_given_the_file_of_the_entry)
{
    char folder[] = "/tmp/custom-XXXXXX";
    cr_assert_not_null(mkdtemp(folder));
    char *paths[] = {format_string("%s/id:000001,skip", folder),
                     format_string("%s/id:000002,take", folder)};
    struct custom_config config = {APPENDING, .queue = {folder, after_a_gap, NULL},
                                   .timeout_ms = CUSTOM_TIMEOUT_MS, .log = &silent_log};
    struct custom_mutators mutators;
    struct error error;
    cr_assert(custom_mutators_open(&mutators, config, &error));
    for (uint32_t entry = 0; entry < COUNT_OF(paths); entry++) {
        cr_assert(file_replace(paths[entry], "x", 1, &error));
        custom_mutator_select(mutators.items, entry, NO_ENTRY);
        cr_assert(custom_mutator_call(mutators.items, HOOK_QUEUE_GET, NULL, 0));
        cr_assert_eq(mutators.items->exchange->result, entry == 1);
        unlink(paths[entry]);
        free(paths[entry]);
    }
    custom_mutators_close(&mutators);
    rmdir(folder);
}

static void bracketed_word(struct trial *trial)
{
    static const char word[] = "[open]";
    uint32_t same = 0;
    while (same < trial->size && word[same] && trial->data[same] == (uint8_t)word[same])
        same++;
    cover(trial, 0, 1 + same);
    if (!word[same])
        crash(trial, SIGSEGV);
}

Test(custom, a_crash_is_saved_as_the_target_saw_it)
{
    struct custom_mutators mutators;
    open_mutators(&mutators, APPENDING ";" WRAPPING, true);
    struct fixture *fixture = fixture_open(bracketed_word, 20000);
    fixture->options.custom_mutators = &mutators;
    fixture->stop_at_crash = true;
    FUZZ(fixture, "o, or so");

    cr_assert(is_text(fixture_finding(fixture, FINDING_QUEUE, 0)->input, "o"));
    const struct finding *found = fixture_finding(fixture, FINDING_CRASH, 0);
    cr_assert(found && is_text(found->input, "[open]"));
    for (size_t i = 1; i < fixture->finding_count; i++)
        cr_assert_str_eq(fixture->findings[i].origin.stage, "custom");
    fixture_close(fixture);
    custom_mutators_close(&mutators);
}

// The mutator trims from the end, and so cuts nothing here.
static void last_byte(struct trial *trial)
{
    cover(trial, 0, 1U + (trial->data[trial->size - 1] == '.'));
}

Test(custom, its_trimming_takes_the_place_of_ours)
{
    struct custom_mutators mutators;
    open_mutators(&mutators, APPENDING, false);
    struct fixture *fixture = fixture_open(last_byte, 300);
    fixture->options.custom_mutators = &mutators;
    FUZZ(fixture, "all but the last is idle.");
    cr_expect(
        is_text(fixture_finding(fixture, FINDING_QUEUE, 0)->input, "all but the last is idle."));
    fixture_close(fixture);
    custom_mutators_close(&mutators);
}
