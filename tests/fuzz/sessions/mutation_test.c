#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "../fixture.h"
#include "base/memory.h"
#include "fuzz/messages.h"
#include "fuzz/mutators/sequence.h"
#include "fuzz/mutators/stack.h"

#define NEXT        SESSION_SEPARATOR
#define BYTES(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

enum {
    ROOM = 64, // bytes
    TRIES = 400,
};

static struct token token = {2, "GO"};
static const struct dictionary dictionary = {&token, 1, 1};

static struct mutant mutant_of(struct input session, uint32_t room, struct random *random)
{
    return (struct mutant){.data = memcpy(allocate(room, 1), session.data, session.size),
                           .size = session.size,
                           .min_size = 1,
                           .max_size = room,
                           .random = random,
                           .dictionary = &dictionary,
                           .donor = BYTES("x" NEXT "y"),
                           .is_session = true};
}

static void expect_possible(const char *name, struct input session, struct input expected)
{
    const struct havoc_operator *named = sequence_operators;
    while (strcmp(named->name, name) != 0)
        named++;
    struct random random = {1};
    bool made = false;
    for (int i = 0; i < TRIES && !made; i++) {
        struct mutant mutant = mutant_of(session, ROOM, &random);
        made = named->apply(&mutant) && mutant.size == expected.size &&
               memcmp(mutant.data, expected.data, expected.size) == 0;
        free(mutant.data);
    }
    cr_expect(made, "%s", name);
}

#define MAKES(name, session, expected) expect_possible(name, BYTES(session), BYTES(expected))

Test(session_mutation, each_operator_on_the_sequence_does_as_it_is_named)
{
    MAKES("duplicate message", "a" NEXT "bc", "a" NEXT "a" NEXT "bc");
    MAKES("append copy", "a" NEXT "bc" NEXT, "a" NEXT "bc" NEXT "a" NEXT);
    MAKES("drop message", "a" NEXT "bc", "a");
    MAKES("drop message", "a" NEXT "bc", "bc");
    MAKES("swap messages", "ab" NEXT "cd" NEXT "efg", "efg" NEXT "cd" NEXT "ab");
    MAKES("split message", "abc", "ab" NEXT "c");
    MAKES("join messages", "a" NEXT "b" NEXT "c", "a" NEXT "bc");
    MAKES("insert donor's message", "a", "y" NEXT "a");
    MAKES("replace by donor's message", "ab" NEXT "c", "y" NEXT "c");
}

Test(session_mutation, a_message_of_tokens_is_framed_like_the_others)
{
    MAKES("insert message of tokens", "A b\r\n", "A b\r\n" NEXT "GO GO\r\n");
    MAKES("insert message of tokens", "A b\n", "A b\n" NEXT "A GO\n");
    MAKES("insert message of tokens", "\x90\0\x01z", "\x90\0\x01z" NEXT "\x90\0\x02GO");
}

Test(session_mutation, any_stack_stays_within_the_limits)
{
    const struct input sessions[] = {BYTES(NEXT), BYTES(NEXT NEXT "a"), BYTES("\n"),
                                     BYTES("\x01\0\x02hi" NEXT "A b\r\n" NEXT)};
    struct weighted_choice choice = {0};
    weighted_choice_add_family(&choice, 0, 0);
    struct random random = {2};
    for (uint32_t i = 0; i < 20000; i++) {
        struct input session = sessions[i % COUNT_OF(sessions)];
        struct mutant mutant =
            mutant_of(session, session.size + random_below(&random, ROOM), &random);
        mutant.min_size = 1 + random_below(&random, session.size);
        mutant.focus = random_below(&random, ROOM);
        mutant.radius = random_below(&random, 2) * 4;
        struct origin origin = {0};
        stack_operators(&choice, 1 + random_below(&random, 16), &mutant, &origin);
        if (mutant.size < mutant.min_size || mutant.size > mutant.max_size || !origin.repeats)
            cr_assert_fail("mutant %u", i);
        free(mutant.data);
    }
}

static bool has(struct input message, const char *text)
{
    return memmem(message.data, message.size, text, strlen(text));
}

// Has edges for "key", for "door", and for a door after a key. Part of a separator crashes it.
static void lock(struct trial *trial)
{
    bool has_key = false;
    struct session_message next;
    cover(trial, 0, 1);
    for (uint32_t offset = 0; session_next(trial->data, trial->size, &offset, &next);) {
        struct input message = {next.bytes, next.size};
        trial->counts[2] |= has_key && has(message, "door");
        trial->counts[3] |= has(message, "door");
        trial->counts[1] = has_key |= has(message, "key");
        if (has(message, "<=T1") || has(message, "T1=>"))
            crash(trial, SIGSEGV);
    }
}

Test(session_mutation, hosts_reorder_messages_and_break_no_separator)
{
    const char *hosts[] = {"auto", "afl", "mopt"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        struct fixture *fixture = fixture_open(lock, 5000);
        fixture->takes_sessions = true;
        fixture->options.host = host_named(hosts[i]);
        FUZZ(fixture, "door" NEXT "key", "a" NEXT "b" NEXT "c");
        cr_expect_eq(fixture->stats.edges_found, 4, "%s", hosts[i]);
        cr_expect_eq(fixture->stats.crashing_runs, 0, "%s", hosts[i]);
        fixture_close(fixture);
    }
}

Test(session_mutation, trimming_drops_whole_messages_and_even_the_first)
{
    struct fixture *fixture = fixture_open(lock, 500);
    fixture->takes_sessions = true;
    FUZZ(fixture, "hello" NEXT "key" NEXT "a" NEXT "bcd" NEXT "door" NEXT "bye");
    struct input trimmed = fixture_finding(fixture, FINDING_QUEUE, 0)->input;
    struct input expected = BYTES("key" NEXT "door" NEXT);
    cr_assert_eq(trimmed.size, expected.size);
    cr_expect_arr_eq(trimmed.data, expected.data, expected.size);
    fixture_close(fixture);
}
